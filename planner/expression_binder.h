// Turns Syntax into typed expressions, and collects the keys and aggregates of a query.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "expression/expression_map.h"
#include "planner/bound_query.h"
#include "planner/report/report_binder.h"
#include "planner/scope.h"
#include "planner/source.h"
#include "planner/subquery_binder.h"
#include "planner/syntax.h"

namespace circa {

class ExpressionBinder {
 public:
  // Adds to the `keys`, `aggregates` and `relations` of the draft `query`.
  ExpressionBinder(BindContext& context, const Scope& scope, BoundQuery& query);

  // Over the relations' columns. `place`, such as "WHERE", is for the message that refuses an
  // aggregate.
  ExpressionPtr BindToRows(const Syntax& node, std::string_view place);

  // Call it once, before BindToGroups.
  void BindKeys(std::span<const Syntax* const> keys);
  // What one of those is over the groups: by its place, or else null unless the node is one.
  const ExpressionPtr& KeyAt(size_t place) const { return keys_[place].in_groups; }
  ExpressionPtr FindKey(const Syntax& node) const;
  ReportBinder& report() { return report_; }

  enum class Clause : uint8_t {
    kOutput,
    kHaving,         // an alias stands in for a column that is no key
    kDistinctOrder,  // the keys are the select list
  };
  // Over the keys and then the aggregates.
  ExpressionPtr BindToGroups(const Syntax& node, Clause clause);

  // Likewise for a whole result column, which alone may be a list.
  ExpressionPtr BindOutput(const Syntax& node);
  // Throws Error at `offset` if `bound` is a list.
  void RefuseList(size_t offset, const Expression& bound) const;

  // Converts what `node` was bound to into a BOOLEAN. Null if it always holds.
  ExpressionPtr AsCondition(const Syntax& node, ExpressionPtr bound) const;

 private:
  struct Key {
    const Syntax* syntax;
    ExpressionPtr in_groups;
  };

  ExpressionPtr BindAggregate(const Syntax& node);
  // In ascending order.
  double BindFraction(const Syntax& quantile, AggregateFunction function);
  uint32_t BindTop(const Syntax& list);
  // Any node but a column, an aggregate or a subquery, given its bound children.
  ExpressionPtr Combine(const Syntax& node, std::vector<ExpressionPtr> children) const;
  ExpressionPtr Call(const Syntax& node, std::vector<ExpressionPtr> arguments) const;

  const Source& source_;
  const Scope& scope_;
  std::span<const Value> parameters_;
  const TimeZone& zone_;
  BoundQuery& query_;
  SubqueryBinder subqueries_;
  ReportBinder report_;
  std::vector<Key> keys_;
  ExpressionMap<std::vector<int>> aggregates_of_;  // the places of those with the same operands
};

}  // namespace circa
