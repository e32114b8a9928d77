#include "runtime/subquery/substitution.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "runtime/answer.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa::subquery {
namespace {

bool IsOneEstimate(const BoundQuery& inner) {
  const Expression& output = *inner.outputs[0].expression;
  return inner.keys.empty() && inner.having == nullptr && inner.report == nullptr &&
         inner.offset == 0 && inner.limit != 0 && ReadsAggregate(output, inner) &&
         HasBounds(output.type);
}

bool IsAbs(const Expression& value) {
  return value.op == Op::kCall && value.type.id == TypeId::kDouble && FunctionName(value) == "abs";
}

bool IsDistance(const Expression& value) {
  if (value.op == Op::kConstant) return !value.value.is_null() && std::isfinite(value.value.real());
  const std::vector<int> inputs = InputsOf(value);
  return !inputs.empty() && inputs.back() < 0;
}

// Spells the usual test for outliers, abs(x - a) > b, as two comparisons, which the scan can make
// on the planes. They differ from it only if b is NaN, and no finite range holds that.
ExpressionPtr WithoutAbs(const ExpressionPtr& condition) {
  if (condition == nullptr) return nullptr;
  const Op op = condition->op;
  std::vector<ExpressionPtr> children = condition->children;
  if (op == Op::kAnd || op == Op::kOr || op == Op::kNot) {
    for (ExpressionPtr& child : children) child = WithoutAbs(child);
    return children == condition->children ? condition
                                           : WithChildren(*condition, std::move(children));
  }
  if (op < Op::kLess || op > Op::kGreaterEqual || !IsAbs(*children[0]) || !IsDistance(*children[1]))
    return condition;
  const ExpressionPtr& value = children[0]->children[0];
  return MakeCall(op >= Op::kGreater ? "or" : "and",
                  {WithChildren(*condition, {value, children[1]}),
                   WithChildren(*condition, {MakeCall("-", {children[1]}, {}), value})},
                  {});
}

}  // namespace

bool ReadsSubquery(const ExpressionPtr& expression) {
  if (expression == nullptr) return false;
  return expression->op == Op::kInput ? expression->index < 0
                                      : std::ranges::any_of(expression->children, ReadsSubquery);
}

ExpressionPtr Substitute(const ExpressionPtr& expression, std::span<const ExpressionPtr> values) {
  return ReplaceInputs(expression, [&](const ExpressionPtr& input) {
    return input->index < 0 && values[IndexOf(input->index)] != nullptr
               ? values[IndexOf(input->index)]
               : input;
  });
}

BoundQuery Substitute(BoundQuery query, std::span<const ExpressionPtr> values) {
  const auto substitute = [&](ExpressionPtr& expression) {
    expression = Substitute(expression, values);
  };
  VisitRowExpressions(query, substitute);
  VisitGroupExpressions(query, substitute);
  query.filter = WithoutAbs(query.filter);
  for (Aggregate& aggregate : query.aggregates) aggregate.filter = WithoutAbs(aggregate.filter);
  query.subqueries.clear();
  DropUnread(query);
  return query;
}

void LayOutAs(const BoundQuery& asked, const BoundQuery& ran, Answer& answer) {
  size_t column = 0;
  for (size_t i = 0; i < ran.outputs.size(); ++i) {
    const bool has_limits = ReadsAggregate(*asked.outputs[i].expression, asked);
    if (has_limits && !ReadsAggregate(*ran.outputs[i].expression, ran)) {
      const size_t place = answer.places[column];
      answer.places.insert(answer.places.begin() + static_cast<ptrdiff_t>(column), 2, place);
    }
    column += has_limits ? 3 : 1;
  }
}

bool MayBeNullOfValues(const BoundQuery& inner) {
  const ExpressionPtr& output = inner.outputs[0].expression;
  return ReadsSubquery(output) ||
         RangeOf(*output, std::vector<ValueRange>(inner.aggregates.size(), {{}, false}))
             .may_be_null;
}

std::vector<bool> MayBeEstimated(const BoundQuery& query) {
  std::vector<bool> may;
  for (const auto& inner : query.subqueries)
    may.push_back(query.is_aggregation && query.report == nullptr && IsOneEstimate(*inner));
  const auto forbid = [&](const ExpressionPtr& expression) {
    if (expression == nullptr) return;
    for (const int input : InputsOf(*expression)) {
      if (input < 0) may[IndexOf(input)] = false;
    }
  };
  const auto forbid_if_plain = [&](const ExpressionPtr& expression) {
    if (!ReadsAggregate(*expression, query)) forbid(expression);
  };
  for (const Relation& relation : query.relations) forbid(relation.on);
  std::ranges::for_each(query.keys, forbid);
  std::ranges::for_each(query.outputs, forbid_if_plain, &OutputColumn::expression);
  std::ranges::for_each(query.order, forbid_if_plain, &OrderKey::expression);
  return may;
}

}  // namespace circa::subquery
