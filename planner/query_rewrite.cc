#include "planner/query_rewrite.h"

#include <utility>

#include "expression/rewrite.h"
#include "planner/report/report.h"

namespace circa {
namespace {

void VisitIfAny(ExpressionPtr& expression, const ExpressionVisitor& visit) {
  if (expression != nullptr) visit(expression);
}

void VisitResults(BoundQuery& query, const ExpressionVisitor& visit) {
  for (OutputColumn& output : query.outputs) visit(output.expression);
  for (OrderKey& key : query.order) visit(key.expression);
}

bool SameNested(const std::shared_ptr<const BoundQuery>& a,
                const std::shared_ptr<const BoundQuery>& b) {
  return a == b || (a != nullptr && b != nullptr && SameQuery(*a, *b));
}

bool SameRelation(const Relation& a, const Relation& b) {
  return a.table == b.table && a.first == b.first && a.kind == b.kind &&
         SameOrBothNull(a.on, b.on) && SameNested(a.derived, b.derived);
}

bool SameOrder(const OrderKey& a, const OrderKey& b) {
  return a.descending == b.descending && a.nulls_first == b.nulls_first &&
         SameOrBothNull(a.expression, b.expression);
}

}  // namespace

ExpressionPtr MarkInput(const Relation& relation) {
  return MakeInput(relation.mark(), {TypeId::kBoolean});
}

void VisitRowExpressions(BoundQuery& query, const ExpressionVisitor& visit) {
  for (Relation& relation : query.relations) VisitIfAny(relation.on, visit);
  VisitIfAny(query.filter, visit);
  for (ExpressionPtr& key : query.keys) visit(key);
  for (Aggregate& aggregate : query.aggregates) {
    VisitIfAny(aggregate.argument, visit);
    VisitIfAny(aggregate.filter, visit);
  }
  if (!query.is_aggregation) VisitResults(query, visit);
}

void VisitGroupExpressions(BoundQuery& query, const ExpressionVisitor& visit) {
  if (!query.is_aggregation) return;
  VisitIfAny(query.having, visit);
  VisitResults(query, visit);
  if (query.report == nullptr) return;
  Report report = *query.report;
  for (Window& window : report.windows) {
    VisitIfAny(window.argument, visit);
    VisitIfAny(window.fallback, visit);
    for (OrderKey& key : window.order) visit(key.expression);
  }
  query.report = std::make_shared<const Report>(std::move(report));
}

void DropUnread(BoundQuery& query) {
  std::erase_if(query.order,
                [](const OrderKey& key) { return key.expression->op == Op::kConstant; });
  if (query.report != nullptr) return;
  const auto keys = static_cast<int>(query.keys.size());
  const std::vector<Aggregate> all = std::exchange(query.aggregates, {});
  VisitGroupExpressions(query, [&](ExpressionPtr& expression) {
    expression = ReplaceInputs(expression, [&](const ExpressionPtr& input) {
      if (input->index < keys) return input;
      return MakeInput(keys + Intern(query.aggregates, all[input->index - keys], SameAggregate),
                       input->type);
    });
  });
}

bool SameAggregate(const Aggregate& a, const Aggregate& b) {
  return a.function == b.function && a.fraction == b.fraction && a.top == b.top &&
         a.is_approximate == b.is_approximate && SameOrBothNull(a.argument, b.argument) &&
         SameOrBothNull(a.filter, b.filter);
}

bool SameQuery(const BoundQuery& a, const BoundQuery& b) {
  using std::ranges::equal;
  return a.is_aggregation == b.is_aggregation && a.limit == b.limit && a.offset == b.offset &&
         a.report == b.report && SameOrBothNull(a.filter, b.filter) &&
         SameOrBothNull(a.having, b.having) && equal(a.keys, b.keys, SameOrBothNull) &&
         equal(a.aggregates, b.aggregates, SameAggregate) &&
         equal(a.outputs, b.outputs, SameOrBothNull, &OutputColumn::expression,
               &OutputColumn::expression) &&
         equal(a.order, b.order, SameOrder) && equal(a.relations, b.relations, SameRelation) &&
         equal(a.subqueries, b.subqueries, SameNested);
}

}  // namespace circa
