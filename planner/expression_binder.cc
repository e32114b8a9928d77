#include "planner/expression_binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/refusal.h"
#include "expression/build.h"
#include "expression/quantile.h"
#include "planner/aggregate_names.h"
#include "planner/limits.h"
#include "planner/query_rewrite.h"

namespace circa {
namespace {

constexpr std::string_view kValuesAsRows =
    "For the values as rows, write GROUP BY x ORDER BY count(*) DESC LIMIT k";

std::string_view BuilderName(std::string_view function) {
  if (function == "like_escape") return "like";
  return function == "ilike_escape" ? "ilike" : function;
}

// A scalar function whose name is one slip of the keyboard away, or nothing.
std::string NearbyFunction(const std::string& name) {
  constexpr size_t kLongestName = 32;
  for (size_t i = 0; i <= name.size() && name.size() <= kLongestName; ++i) {
    std::vector<std::string> guesses = {std::string(name).erase(i, 1), name};
    if (i + 1 < name.size()) std::swap(guesses.back()[i], guesses.back()[i + 1]);
    for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyz_")) {
      guesses.push_back(std::string(name).insert(i, 1, letter));
      guesses.push_back(std::string(name).replace(i, 1, 1, letter));
    }
    const auto found = std::ranges::find_if(guesses, HasFunction);
    if (found != guesses.end()) return *found;
  }
  return "";
}

// DuckDB's approx_quantile takes fewer types than its quantile_disc, and converts the others.
Type ApproximateQuantileType(Type type) {
  using enum TypeId;
  switch (type.id) {
    case kTinyInt:
    case kUTinyInt:
    case kUSmallInt:
    case kUInteger:
      return {kBigInt};
    case kUBigInt:
      return {kHugeInt};
    case kFloat:
      return {kDouble};
    default:
      return type;
  }
}

[[noreturn]] void FailUnknownFunction(const std::string& name) {
  if (name == "now" || name == "today" || name == "random") {
    throw MissingFeature(
        fmt::format("{}() is not supported, because answers repeat. Pass a parameter", name));
  }
  const std::string nearby = NearbyFunction(name);
  std::vector<std::string_view> names = AggregateNames();
  names.push_back(nearby);
  throw UnknownName(fmt::format("function {} is unknown or not supported{}", Cite(name),
                                Suggestion(name, names)));
}

}  // namespace

ExpressionBinder::ExpressionBinder(BindContext& context, const Scope& scope, BoundQuery& query)
    : source_(context.source),
      scope_(scope),
      parameters_(context.parameters),
      zone_(context.zone),
      query_(query),
      subqueries_(context, scope, query.relations),
      report_(context, scope, *this) {}

ExpressionPtr ExpressionBinder::BindToRows(const Syntax& node, std::string_view place) {
  const Syntax& resolved = scope_.Resolve(node);
  const bool is_alias = &resolved != &node;
  if (resolved.kind == SyntaxKind::kWindow) FailWindowIn(source_, node, place);
  if (resolved.kind == SyntaxKind::kGrouping)
    source_.Fail(node.offset, fmt::format("{} cannot hold GROUPING", place));
  if (scope_.FactsOf(node).has_aggregate && (is_alias || node.kind == SyntaxKind::kAggregate)) {
    source_.Fail(node.offset, fmt::format("{} cannot hold an aggregate{}", place,
                                          place == "WHERE" ? ". Use HAVING to filter groups" : ""));
  }
  if (const VisibleColumn* column = scope_.ColumnOf(resolved)) return column->value;
  std::vector<ExpressionPtr> children;
  children.reserve(resolved.children.size());
  for (const Syntax* child : resolved.children) children.push_back(BindToRows(*child, place));
  if (resolved.select != nullptr)
    return subqueries_.Bind(resolved, children.empty() ? nullptr : children[0]);
  return Combine(resolved, std::move(children));
}

void ExpressionBinder::BindKeys(std::span<const Syntax* const> keys) {
  for (const Syntax* syntax : keys) {
    ExpressionPtr key = BindToRows(*syntax, "GROUP BY");
    // A set that lacks a constant makes it NULL.
    if (key->op != Op::kConstant || !scope_.select().grouping_sets.empty())
      key = MakeInput(Intern(query_.keys, key, SameOrBothNull), key->type);
    keys_.push_back({syntax, std::move(key)});
  }
  // Constants split no group, but unlike no key at all they make no group out of no rows.
  if (!keys.empty() && query_.keys.empty()) {
    query_.keys.push_back(MakeConstant(Value::Boolean(true)));
  }
}

ExpressionPtr ExpressionBinder::FindKey(const Syntax& node) const {
  for (const Key& key : keys_) {
    if (scope_.Same(node, *key.syntax)) return key.in_groups;
  }
  return nullptr;
}

ExpressionPtr ExpressionBinder::BindToGroups(const Syntax& node, Clause clause) {
  const bool is_constant = scope_.IsConstant(node);
  if (!is_constant || !scope_.select().grouping_sets.empty()) {
    if (ExpressionPtr key = FindKey(node)) return key;
  }
  if (is_constant) return BindToRows(node, "a constant");
  if (node.kind == SyntaxKind::kGrouping || node.kind == SyntaxKind::kWindow)
    return report_.Bind(node);
  if (node.kind == SyntaxKind::kAggregate) {
    ExpressionPtr bound = BindAggregate(node);
    RefuseList(node.offset, *bound);
    return bound;
  }
  if (node.select != nullptr) {
    source_.Refuse(node.offset, "EXISTS or IN with a subquery on the groups of an aggregation",
                   "Put it in WHERE, or select from the aggregation as a derived table");
  }
  if (node.kind != SyntaxKind::kColumn) {
    std::vector<ExpressionPtr> children;
    children.reserve(node.children.size());
    for (const Syntax* child : node.children) children.push_back(BindToGroups(*child, clause));
    return Combine(node, std::move(children));
  }
  if (node.alias != nullptr &&
      (scope_.FactsOf(node).match.column == nullptr || clause == Clause::kHaving)) {
    return BindToGroups(*node.alias, Clause::kOutput);
  }
  if (scope_.FactsOf(node).is_outer) {
    source_.Refuse(node.offset, "a column of the outer query in the groups of a subquery",
                   "Join to a derived table");
  }
  scope_.ColumnOf(node);  // an ambiguity is the first thing to mend

  source_.Fail(node.offset, fmt::format("column {} must be {}", Cite(node.text),
                                        clause == Clause::kDistinctOrder
                                            ? "selected to order a SELECT DISTINCT by it"
                                            : "in GROUP BY or inside an aggregate"));
}

ExpressionPtr ExpressionBinder::BindOutput(const Syntax& node) {
  const Syntax& resolved = scope_.Resolve(node);
  return resolved.kind == SyntaxKind::kAggregate ? BindAggregate(resolved)
                                                 : BindToGroups(node, Clause::kOutput);
}

void ExpressionBinder::RefuseList(size_t offset, const Expression& bound) const {
  const ptrdiff_t place = bound.op == Op::kInput ? bound.index - std::ssize(query_.keys) : -1;
  if (place < 0 || place >= std::ssize(query_.aggregates) ||
      query_.aggregates[place].function != AggregateFunction::kTopK)
    return;
  source_.Refuse(offset, "computing with the list of approx_top_k, or ordering by it,",
                 kValuesAsRows);
}

uint32_t ExpressionBinder::BindTop(const Syntax& list) {
  const SelectSyntax& select = scope_.select();
  if (!select.budget) source_.Refuse(list.offset, "approx_top_k in a subquery", kValuesAsRows);
  const auto makes_report = [](const Syntax& node) {
    return node.kind == SyntaxKind::kWindow || node.kind == SyntaxKind::kGrouping;
  };
  if (select.grouping_sets.size() > 1 || std::ranges::any_of(select.nodes, makes_report)) {
    source_.Refuse(list.offset, "approx_top_k beside grouping sets or windows",
                   "Ask for it in a query of its own");
  }
  const Syntax& node = *list.children[1];
  const ExpressionPtr top = BindToRows(node, "the length of a list");
  if (top->op != Op::kConstant || !IsInteger(top->type) || top->value.is_null() ||
      top->value.integer() < 1 || top->value.integer() > kMaxTopValues) {
    source_.Fail(node.offset,
                 fmt::format("the k of approx_top_k must be a constant whole number from 1 to {}",
                             kMaxTopValues));
  }
  return static_cast<uint32_t>(top->value.integer());
}

ExpressionPtr ExpressionBinder::BindAggregate(const Syntax& node) {
  // A nested SELECT has no budget, and no place for bounds.
  Aggregate aggregate = {
      .function = FindAggregate(node.text).value(),
      .is_approximate = IsApproximate(node.text) && scope_.select().budget.has_value()};
  if (node.is_distinct && aggregate.function == AggregateFunction::kCount)
    aggregate.function = AggregateFunction::kCountDistinct;
  if (node.children.size() > (node.has_filter ? 1 : 0)) {
    aggregate.argument = BindToRows(*node.children.front(), "an aggregate");
  }
  if (node.has_filter) {
    const Syntax& filter = *node.children.back();
    aggregate.filter = AsCondition(filter, BindToRows(filter, "FILTER"));
  }
  const Expression* argument = aggregate.argument.get();
  if (IsCountIf(node.text) && argument->type.id != TypeId::kBoolean &&
      argument->type.id != TypeId::kNull) {
    source_.Fail(node.offset,
                 fmt::format("{} takes a condition, not {}", node.text, argument->type.Name()));
  }
  if (aggregate.function == AggregateFunction::kCount && argument != nullptr &&
      argument->op == Op::kConstant && !argument->value.is_null()) {
    aggregate.argument = nullptr;
  }
  if (aggregate.function == AggregateFunction::kTopK) aggregate.top = BindTop(node);
  const bool is_median = IsMedian(node.text);
  if (is_median) {
    aggregate.fraction = 0.5;
    if (!CanInterpolate(argument->type)) aggregate.function = AggregateFunction::kQuantileDisc;
  } else if (IsQuantile(aggregate.function)) {
    aggregate.fraction = BindFraction(node, aggregate.function);
    if (IsApproximate(node.text))
      aggregate.argument =
          MakeCast(aggregate.argument, ApproximateQuantileType(argument->type), zone_);
  }
  TypedAggregate typed = source_.At(node.offset, [&] {
    return is_median ? TypeMedian(aggregate.argument)
                     : TypeAggregate(aggregate.function, aggregate.argument);
  });
  aggregate.argument = std::move(typed.argument);
  aggregate.type = typed.type;
  std::vector<int>& alike = aggregates_of_[{aggregate.argument, aggregate.filter}];
  const auto added = static_cast<int>(query_.aggregates.size());
  const int index = alike[Intern(alike, added, [&](int /*added*/, int known) {
    return SameAggregate(aggregate, query_.aggregates[known]);
  })];
  if (index == added) query_.aggregates.push_back(aggregate);
  return MakeInput(static_cast<int>(query_.keys.size()) + index, aggregate.type);
}

double ExpressionBinder::BindFraction(const Syntax& quantile, AggregateFunction function) {
  const Syntax& node = *quantile.children[1];
  const ExpressionPtr bound = BindToRows(node, "a fraction");
  const bool is_number =
      bound->op == Op::kConstant && IsNumber(bound->type) && !bound->value.is_null();
  const double fraction = is_number ? bound->value.ToDouble() : std::nan("");
  // A negative fraction counts from the top.
  const int least = IsPercentile(quantile.text) || IsApproximate(quantile.text) ? 0 : -1;
  if (!(fraction >= least && fraction <= 1)) {
    source_.Fail(node.offset,
                 fmt::format("the fraction of {} must be a constant number from {} to 1",
                             quantile.text, least));
  }
  const double magnitude = std::abs(fraction);
  return quantile.negated || fraction < 0 ? AscendingFraction(function, magnitude) : magnitude;
}

ExpressionPtr ExpressionBinder::AsCondition(const Syntax& node, ExpressionPtr bound) const {
  ExpressionPtr condition =
      source_.At(node.offset, [&] { return MakeCondition(std::move(bound)); });
  const bool always_holds =
      condition->op == Op::kConstant && condition->value == Value::Boolean(true);
  return always_holds ? nullptr : condition;
}

ExpressionPtr ExpressionBinder::Combine(const Syntax& node,
                                        std::vector<ExpressionPtr> children) const {
  return source_.At(node.offset, [&]() -> ExpressionPtr {
    switch (node.kind) {
      case SyntaxKind::kNumber: {
        std::string digits = node.text;
        std::erase(digits, '_');
        return MakeNumberLiteral(digits);
      }
      case SyntaxKind::kString:
        return MakeStringLiteral(node.text);
      case SyntaxKind::kBoolean:
        return MakeConstant(Value::Boolean(node.text == "true"));
      case SyntaxKind::kNull:
        return MakeConstant(Value());
      case SyntaxKind::kParameter:
        return MakeParameter(parameters_[std::stoi(node.text) - 1]);
      case SyntaxKind::kCast:
        return MakeCast(children[0], node.type, zone_);
      case SyntaxKind::kTryCast:
        return MakeTryCast(children[0], node.type, zone_);
      case SyntaxKind::kOperator:
      case SyntaxKind::kFunction:
        return Call(node, std::move(children));
      default:
        throw std::logic_error("a column, an aggregate or a subquery has no children to combine");
    }
  });
}

ExpressionPtr ExpressionBinder::Call(const Syntax& node,
                                     std::vector<ExpressionPtr> arguments) const {
  const std::string_view name = BuilderName(node.text);
  if (!HasFunction(name)) {
    if (node.kind == SyntaxKind::kFunction) FailUnknownFunction(node.text);
    throw MissingFeature(fmt::format("the operator {} is not supported", Cite(name)));
  }
  ExpressionPtr call = MakeCall(name, std::move(arguments), zone_);
  return node.negated ? MakeCall("not", {std::move(call)}, zone_) : call;
}

}  // namespace circa
