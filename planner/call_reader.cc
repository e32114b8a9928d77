// The part of ExpressionReader that reads calls and casts.
#include <fmt/core.h>

#include <utility>

#include "base/types.h"
#include "expression/build.h"
#include "planner/aggregate_names.h"
#include "planner/expression_reader.h"
#include "planner/report/report_binder.h"

namespace circa {
namespace {

using enum SyntaxKind;

// DuckDB's name for a function that PostgreSQL's grammar calls for a special syntax.
std::string_view GrammarFunctionName(std::string_view name) {
  if (name == "extract") return "date_part";
  return name == "btrim" ? "trim" : name;
}

bool TakesDistinct(AggregateFunction function) {
  using enum AggregateFunction;
  return function == kCount || function == kCountDistinct || function == kMin || function == kMax;
}

std::vector<int> ReadModifiers(const Source& source, size_t offset, const PgQuery__TypeName& type) {
  std::vector<int> modifiers;
  for (const PgQuery__Node* node : ParsedNodes(type.typmods, type.n_typmods)) {
    if (node->node_case != PG_QUERY__NODE__NODE_A_CONST ||
        node->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL) {
      source.Fail(offset, "a type takes only whole numbers in its brackets");
    }
    // The grammar adds a length of its own to CHAR.
    if (node->a_const->location >= 0) modifiers.push_back(node->a_const->ival->ival);
  }
  return modifiers;
}

// How DuckDB spells a type of the standard's grammar in a column's name.
std::string StandardSpelling(Type type, std::span<const int> modifiers) {
  if (type.id == TypeId::kTimestampTz) return "TIMESTAMP WITH TIME ZONE";
  if (type.id != TypeId::kDecimal && type.id != TypeId::kVarchar) return type.Name();
  const std::string name = type.id == TypeId::kDecimal ? "DECIMAL" : "VARCHAR";
  if (modifiers.size() == 1) return fmt::format("{}({})", name, modifiers[0]);
  return modifiers.empty() ? name : fmt::format("{}({}, {})", name, modifiers[0], modifiers[1]);
}

}  // namespace

const Syntax* ExpressionReader::ReadCall(const PgQuery__FuncCall& call) {
  const Token& token = translation_.TokenAt(call.location);
  const char* last_name = call.funcname[call.n_funcname - 1]->string->sval;
  const bool is_from_grammar = std::string_view(call.funcname[0]->string->sval) == "pg_catalog";
  if (call.n_funcname > 1 && !is_from_grammar) {
    source_.Refuse(token.offset, "a function name with a dot", "Write f(x) for x.f()");
  }
  const std::string name = is_from_grammar ? std::string(GrammarFunctionName(last_name))
                                           : FoldCase(translation_.NameOf(last_name));
  if (IsUnsupportedAggregate(name)) source_.Refuse(token.offset, "the aggregate " + name);
  if (call.over != nullptr) return ReadWindow(call, name);
  if (IsWindowFunction(name))
    source_.Fail(token.offset, fmt::format("{} needs a window. Add OVER (…)", name));
  if (IsPercentile(name)) return ReadPercentile(call, name);
  if (call.agg_within_group) {
    source_.Fail(token.offset, "only percentile_cont and percentile_disc take WITHIN GROUP");
  }
  RefuseOthers(call.base, call.location,
               {&call.funcname, &call.args, &call.agg_filter, &call.agg_star, &call.agg_distinct,
                &call.funcformat});

  Children arguments;
  ReadInto({call.args, call.n_args}, arguments);
  if (FindAggregate(name)) return ReadAggregate(call, name, std::move(arguments));
  if (call.agg_distinct) {
    source_.Fail(token.offset, fmt::format("{} is no aggregate, so it takes no DISTINCT{}",
                                           Cite(name), Suggestion(name, AggregateNames())));
  }
  if (call.agg_filter != nullptr || call.agg_star) {
    source_.Fail(token.offset, fmt::format("{} is no aggregate, so it takes neither * nor FILTER{}",
                                           Cite(name), Suggestion(name, AggregateNames())));
  }
  if (name == "grouping_id") return Add(kGrouping, "GROUPING", call.location, std::move(arguments));
  if (token.Is("interval")) return ReadInterval(*FindTimeUnit(name), arguments[0], call.location);
  if (name == "ifnull" && arguments.size() == 2) {
    return Add(kOperator, "coalesce", call.location, std::move(arguments));
  }
  return Add(kFunction, name, call.location, std::move(arguments));
}

const Syntax* ExpressionReader::ReadWindow(const PgQuery__FuncCall& call, std::string_view name) {
  if (call.agg_distinct)
    source_.Refuse(translation_.OffsetAt(call.location), "DISTINCT in a window function");
  RefuseOthers(
      call.base, call.location,
      {&call.funcname, &call.args, &call.agg_filter, &call.agg_star, &call.funcformat, &call.over});
  Children children;
  ReadInto({call.args, call.n_args}, children);
  if (call.agg_filter != nullptr) children.push_back(Read(*call.agg_filter));
  WindowSyntax window = windows_.Read(*call.over, children);
  window.arguments = call.n_args;
  Syntax* node = Add(kWindow, name, call.location, std::move(children));
  node->has_filter = call.agg_filter != nullptr;
  node->window = std::make_shared<const WindowSyntax>(std::move(window));
  return node;
}

const Syntax* ExpressionReader::ReadPercentile(const PgQuery__FuncCall& call,
                                               std::string_view name) {
  if (!call.agg_within_group || call.n_args != 1 || call.n_agg_order != 1) {
    source_.Fail(
        translation_.OffsetAt(call.location),
        fmt::format("{0} takes one fraction and one key, as in {0}(0.9) WITHIN GROUP (ORDER BY x)",
                    name));
  }
  RefuseOthers(call.base, call.location,
               {&call.funcname, &call.args, &call.agg_filter, &call.agg_order,
                &call.agg_within_group, &call.funcformat});
  const PgQuery__SortBy& key = *call.agg_order[0]->sort_by;
  RefuseOthers(key.base, call.location, {&key.node, &key.sortby_dir, &key.sortby_nulls});
  const Syntax* fraction = Read(*call.args[0]);
  Syntax* node = ReadAggregate(call, name, {Read(*key.node), fraction});
  node->negated = key.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
  node->ordering = DirectionOf(key).spelling;
  return node;
}

Syntax* ExpressionReader::ReadAggregate(const PgQuery__FuncCall& call, std::string_view name,
                                        Children arguments) {
  if (name == "count" && arguments.empty()) name = "count_star";
  if (name == "approx_count" && arguments.empty()) name = "approx_count_star";
  if (call.agg_distinct && !TakesDistinct(FindAggregate(name).value())) {
    source_.Refuse(translation_.OffsetAt(call.location), fmt::format("DISTINCT in {}", name),
                   "Aggregate a derived table that selects the DISTINCT values");
  }
  constexpr std::string_view kTakes[] = {"no argument", "one argument",
                                         "two arguments: the values and "};
  const std::string_view second = TakesFraction(name)      ? "a fraction"
                                  : name == "approx_top_k" ? "how many to list"
                                                           : "";
  const size_t expected = name.ends_with("count_star") ? 0 : second.empty() ? 1 : 2;
  if (arguments.size() != expected) {
    source_.Fail(translation_.OffsetAt(call.location),
                 fmt::format("{} takes {}{}", name, kTakes[expected], second));
  }
  if (call.agg_filter != nullptr) arguments.push_back(Read(*call.agg_filter));
  Syntax* node = Add(kAggregate, name, call.location, std::move(arguments));
  node->has_filter = call.agg_filter != nullptr;
  node->is_distinct = call.agg_distinct != 0;
  return node;
}

const Syntax* ExpressionReader::ReadInterval(const TimeUnit& unit, const Syntax* count,
                                             int location) {
  count = AddCast(count, "DOUBLE", location);
  if (unit.count_type != "DOUBLE") {
    count = AddCast(Add(kFunction, "trunc", location, {count}), unit.count_type, location);
  }
  return Add(kFunction, fmt::format("to_{}", unit.plural), location, {count});
}

const Syntax* ExpressionReader::AddCast(const Syntax* child, std::string_view type_name,
                                        int location) {
  Syntax* node = Add(kCast, type_name, location, {child});
  node->type = TypeNamed(FoldCase(type_name));
  return node;
}

const Syntax* ExpressionReader::ReadCast(const PgQuery__TypeCast& cast) {
  const PgQuery__TypeName& type = *cast.type_name;
  const Syntax* child = Read(*cast.arg);
  // The grammar adds a cast of its own to SUBSTRING(x FOR n).
  if (type.location < 0) return child;
  RefuseOthers(type.base, type.location, {&type.names, &type.typmods, &type.typemod});

  const size_t index = translation_.IndexAt(type.location);
  const Token& token = translation_.tokens()[index];
  const bool is_standard = std::string_view(type.names[0]->string->sval) == "pg_catalog";
  if (type.n_names > 1 && !is_standard) source_.Refuse(token.offset, "a type name with a dot");
  std::string name = is_standard ? type.names[1]->string->sval : FoldCase(token.Name());
  // FLOAT without a precision is single in DuckDB, and double in PostgreSQL.
  if (token.Is("float") && !translation_.tokens()[index + 1].Is("(")) name = "float4";
  if (name == "interval" && type.n_typmods > 0) {
    source_.Refuse(token.offset, "an INTERVAL type with fields", "Write INTERVAL (n) DAY");
  }
  const std::vector<int> modifiers = ReadModifiers(source_, token.offset, type);

  const bool is_literal = cast.location < 0;
  const bool is_try = !is_literal && translation_.TokenAt(cast.location).Is("try_cast");
  Syntax* node = Add(is_try ? kTryCast : kCast, token.Name(),
                     is_literal ? type.location : cast.location, {child});
  node->type = source_.At(token.offset, [&] { return TypeNamed(name, modifiers); });
  if (is_standard) node->text = StandardSpelling(node->type, modifiers);
  return node;
}

}  // namespace circa
