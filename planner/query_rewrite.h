// Walks and compares the expressions of a bound query, but not those of its derived tables and
// subqueries.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "expression/expression_map.h"
#include "planner/bound_query.h"

namespace circa {

// Whether a row has a partner in the relation.
ExpressionPtr MarkInput(const Relation& relation);

// It is given no null, and may change what it is given.
using ExpressionVisitor = std::function<void(ExpressionPtr&)>;

// Those that read the relations' columns.
void VisitRowExpressions(BoundQuery& query, const ExpressionVisitor& visit);
// Those that read the keys and the aggregates.
void VisitGroupExpressions(BoundQuery& query, const ExpressionVisitor& visit);

// Drops the aggregates that nothing reads, and the keys of the order that are constant.
void DropUnread(BoundQuery& query);

bool SameAggregate(const Aggregate& a, const Aggregate& b);
// Whether the two compute the same columns in the same way, whatever their names and budgets.
bool SameQuery(const BoundQuery& a, const BoundQuery& b);

// The index of `item` in `items`, where it is added if it is new.
template <typename T, typename Same>
int Intern(std::vector<T>& items, const T& item, Same same) {
  const auto found = std::ranges::find_if(items, [&](const T& other) { return same(item, other); });
  const auto index = static_cast<int>(found - items.begin());
  if (found == items.end()) items.push_back(item);
  return index;
}

}  // namespace circa
