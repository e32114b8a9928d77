#pragma once

#include <span>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/answer.h"

namespace circa::subquery {

// The place in BoundQuery::subqueries of an input below 0.
constexpr size_t IndexOf(int input) { return static_cast<size_t>(SubqueryInput(0) - input); }

// False for null.
bool ReadsSubquery(const ExpressionPtr& expression);

// `values` has an expression for each subquery, or null to leave its input in place.
ExpressionPtr Substitute(const ExpressionPtr& expression, std::span<const ExpressionPtr> values);
// The same everywhere in a query, which loses its list of subqueries.
BoundQuery Substitute(BoundQuery query, std::span<const ExpressionPtr> values);

// Gives an answer with intervals the columns of the query as it was asked, though constants have
// made some outputs plain in the one that ran.
void LayOutAs(const BoundQuery& asked, const BoundQuery& ran, Answer& answer);

// Whether the output of a subquery may be NULL though none of its aggregates is.
bool MayBeNullOfValues(const BoundQuery& inner);

// By subquery, whether an interval can stand in for its value: whether it is an aggregate of one
// row, and the query an aggregation that reads it only where the result has intervals to show the
// doubt.
std::vector<bool> MayBeEstimated(const BoundQuery& query);

}  // namespace circa::subquery
