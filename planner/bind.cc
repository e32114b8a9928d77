#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "base/types.h"
#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/draft.h"
#include "planner/expression_binder.h"
#include "planner/limits.h"
#include "planner/nesting.h"
#include "planner/over_limit.h"
#include "planner/scope.h"
#include "planner/select_binder.h"
#include "planner/statement.h"
#include "planner/syntax.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

using Clause = ExpressionBinder::Clause;

bool IsWholeNumber(const Syntax& node) {
  return node.kind == SyntaxKind::kNumber && node.text.find_first_of(".eE") == std::string::npos;
}

bool IsLiteral(const Syntax& node) {
  return node.children.empty() && node.select == nullptr && node.kind != SyntaxKind::kColumn &&
         node.kind != SyntaxKind::kAggregate && node.kind != SyntaxKind::kFunction &&
         node.kind != SyntaxKind::kWindow;
}

// How deep binding may recurse: through the expressions, with their aliases written out, and
// through whatever is nested.
int DepthToBind(const SelectSyntax& select) {
  if (!std::ranges::all_of(select.from, &FromSyntax::is_stored)) return kMaxDepth;
  std::vector<int> depths;
  depths.reserve(select.nodes.size());
  for (const Syntax& node : select.nodes) {
    if (node.select != nullptr) return kMaxDepth;
    int below = node.alias != nullptr ? depths[node.alias->id] : 0;
    for (const Syntax* child : node.children) below = std::max(below, depths[child->id]);
    depths.push_back(below + 1);
  }
  return depths.empty() ? 0 : std::ranges::max(depths);
}

class SelectBinder {
 public:
  SelectBinder(BindContext& context, const SelectSyntax& select, BoundFrom from)
      : source_(context.source),
        select_(select),
        names_(std::move(from.names)),
        scope_(context, select, names_),
        zone_(context.zone),
        query_(std::move(from.draft)),
        expressions_(context, scope_, query_) {}

  BoundQuery Bind() && {
    ListOutputs();
    if (select_.where != nullptr) {
      const ExpressionPtr where = expressions_.BindToRows(*select_.where, "WHERE");
      query_.filter = AllOf({query_.filter, expressions_.AsCondition(*select_.where, where)});
    }
    BindGrouping();
    // Only otherwise does the order of a derived table show.
    if (query_.is_aggregation || !select_.order_by.empty()) query_.order.clear();
    for (size_t i = 0; i < items_.size(); ++i) {
      query_.outputs[i].expression = query_.is_aggregation
                                         ? expressions_.BindOutput(*items_[i])
                                         : BindResult(*items_[i], Clause::kOutput);
    }
    if (select_.having != nullptr) {
      query_.having =
          expressions_.AsCondition(*select_.having, BindResult(*select_.having, Clause::kHaving));
      expressions_.report().RequireNoWindow(*select_.having, query_.having, "HAVING");
    }
    for (const OrderItem& item : select_.order_by) BindOrder(item);
    expressions_.report().Finish(query_);
    query_.limit = BindCount(select_.limit, "LIMIT");
    query_.offset = BindCount(select_.offset, "OFFSET").value_or(0);
    return std::move(query_);
  }

 private:
  void AddOutput(const Syntax& node, const std::string& name) {
    if (items_.size() == kMaxResultColumns) {
      FailOverLimit(source_, node.offset,
                    fmt::format("a SELECT may have at most {} columns", kMaxResultColumns));
    }
    const VisibleColumn* column = scope_.ColumnOf(node);
    items_.push_back(&node);
    query_.outputs.push_back(
        {!name.empty() ? name : (column != nullptr ? column->name : node.text)});
  }

  void ListOutputs() {
    for (const SelectItem& item : select_.items) {
      if (item.expression != nullptr) {
        AddOutput(*item.expression, item.name);
        continue;
      }
      for (const VisibleColumn* column : names_.Star(source_, item.offset, item.qualifier)) {
        AddOutput(scope_.AddColumn(*column, item.offset), "");
      }
    }
  }

  // The select item that a whole number stands for, or else the node itself.
  const Syntax& ResolvePosition(const Syntax& node, std::string_view clause) const {
    if (!IsWholeNumber(node)) return node;
    size_t position = 0;
    const char* end = node.text.data() + node.text.size();
    if (std::from_chars(node.text.data(), end, position).ptr != end || position < 1 ||
        position > items_.size()) {
      source_.Fail(node.offset, fmt::format("a position in {} must be from 1 to {}, the number of "
                                            "result columns",
                                            clause, items_.size()));
    }
    return *items_[position - 1];
  }

  bool HasAggregate(const Syntax* node) const {
    return node != nullptr && scope_.FactsOf(*node).has_aggregate;
  }

  void BindGrouping() {
    std::vector<const Syntax*> keys;
    for (const Syntax* key : select_.group_by) keys.push_back(&ResolvePosition(*key, "GROUP BY"));
    bool has_aggregate = false;
    for (const Syntax* item : items_) {
      has_aggregate |= HasAggregate(item);
      if (select_.group_by_all && !HasAggregate(item) && !scope_.IsConstant(*item) &&
          !scope_.FactsOf(*item).has_window) {
        keys.push_back(item);
      }
    }
    for (const OrderItem& item : select_.order_by) has_aggregate |= HasAggregate(item.expression);

    query_.is_aggregation = has_aggregate || !keys.empty() || select_.having != nullptr ||
                            !select_.grouping_sets.empty();
    RefuseOtherReports();
    if (select_.distinct && query_.is_aggregation) {
      RequireSelected(keys);
    } else if (select_.distinct) {
      keys = items_;
      query_.is_aggregation = true;
      order_clause_ = Clause::kDistinctOrder;
    }
    expressions_.BindKeys(keys);
  }

  void RefuseOtherReports() const {
    if (select_.distinct && select_.grouping_sets.size() > 1) {
      source_.Refuse(select_.start, "SELECT DISTINCT with several grouping sets",
                     "Select from the aggregation as a derived table");
    }
    const auto window = std::ranges::find(select_.nodes, SyntaxKind::kWindow, &Syntax::kind);
    if (!query_.is_aggregation && window != select_.nodes.end()) {
      source_.Refuse(window->offset, "a window function over rows that are not grouped",
                     "Add GROUP BY");
    }
  }

  // Groups are distinct already if all their keys are selected. Others would need a second
  // grouping.
  void RequireSelected(std::span<const Syntax* const> keys) const {
    for (const Syntax* key : keys) {
      if (std::ranges::none_of(items_,
                               [&](const Syntax* item) { return scope_.Same(*item, *key); })) {
        source_.Refuse(key->offset, "SELECT DISTINCT with a GROUP BY key that is not selected");
      }
    }
  }

  ExpressionPtr BindResult(const Syntax& node, Clause clause) {
    return query_.is_aggregation ? expressions_.BindToGroups(node, clause)
                                 : expressions_.BindToRows(node, "a plain selection");
  }

  void AddOrder(ExpressionPtr key, const OrderItem& item) {
    if (key->op == Op::kConstant) return;
    expressions_.RefuseList(item.expression != nullptr ? item.expression->offset : select_.start,
                            *key);
    query_.order.push_back({std::move(key), item.descending, item.nulls_first});
  }

  // A name on its own is an alias first, even if a table has such a column. If several tables do,
  // it is the last result column of that name.
  const Syntax& ResolveOrder(const Syntax& node) const {
    if (node.alias != nullptr) return *node.alias;
    if (node.qualifier.empty() && scope_.FactsOf(node).match.rival != nullptr) {
      for (size_t i = items_.size(); i-- > 0;) {
        if (SameName(query_.outputs[i].name, node.text)) return *items_[i];
      }
    }
    return ResolvePosition(node, "ORDER BY");
  }

  void BindOrder(const OrderItem& item) {
    if (item.expression == nullptr) {
      for (const OutputColumn& output : query_.outputs) AddOrder(output.expression, item);
      return;
    }
    const Syntax& node = *item.expression;
    if (IsLiteral(node) && !IsWholeNumber(node)) {
      source_.Fail(node.offset, "ORDER BY a constant has no effect. Give a name or a position");
    }
    const Syntax& key = ResolveOrder(node);
    const auto selected = std::ranges::find(items_, &key);
    AddOrder(selected != items_.end() ? query_.outputs[selected - items_.begin()].expression
                                      : BindResult(key, order_clause_),
             item);
  }

  // Nothing if the clause is absent or NULL.
  std::optional<uint64_t> BindCount(const Syntax* node, std::string_view clause) {
    if (node == nullptr) return std::nullopt;
    const ExpressionPtr bound = expressions_.BindToRows(*node, clause);
    const ExpressionPtr count =
        source_.At(node->offset, [&] { return MakeCast(bound, {TypeId::kBigInt}, zone_); });
    if (count->op != Op::kConstant || (!count->value.is_null() && count->value.integer() < 0)) {
      source_.Fail(node->offset, fmt::format("{} takes a constant from 0 to 2^63 - 1", clause));
    }
    if (count->value.is_null()) return std::nullopt;
    return static_cast<uint64_t>(count->value.integer());
  }

  const Source& source_;
  const SelectSyntax& select_;
  VisibleNames names_;
  Scope scope_;
  const TimeZone& zone_;
  BoundQuery query_;
  ExpressionBinder expressions_;
  std::vector<const Syntax*> items_;  // one for each output, so with * written out
  Clause order_clause_ = Clause::kOutput;
};

}  // namespace

BoundQuery BindSelect(BindContext& context, const SelectSyntax& select, const VisibleNames* outer) {
  context.CountSelect(select.start);
  return Flatten(context, SelectBinder(context, select, BindFrom(context, select, outer)).Bind(),
                 select.start);
}

BoundQuery Bind(const ParsedStatement& statement, const TableFinder& find,
                std::span<const Value> parameters, const TimeZone& zone) {
  if (statement.select == nullptr) throw std::logic_error("only a SELECT can be bound");
  if (std::cmp_not_equal(parameters.size(), statement.parameter_count)) {
    throw Error(fmt::format("the statement takes {} parameter{}, but got {}",
                            statement.parameter_count, statement.parameter_count == 1 ? "" : "s",
                            parameters.size()));
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Value& value = parameters[i];
    if (value.type().id == TypeId::kVarchar && !value.is_null() && !IsUtf8(value.text()))
      throw Error(fmt::format("parameter ${} is not valid UTF-8. Convert it to UTF-8", i + 1));
  }
  const SelectSyntax& select = *statement.select;
  const Source source(select.sql);
  BindContext context = {source, find, parameters, zone};
  BoundQuery query;
  RunWithStackFor(DepthToBind(select),
                  [&] { query = Seal(context, BindSelect(context, select, nullptr)); });
  query.budget = select.budget.value_or(Budget{});
  query.has_budget = select.budget.has_value();
  return query;
}

}  // namespace circa
