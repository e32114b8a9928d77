// The plain aggregations that a query with approx_top_k is made from. They have no budget yet.
#pragma once

#include <optional>

#include "planner/bound_query.h"

namespace circa::top {

// The rows of the result, with the outputs that are no lists and then the keys. Nothing if there is
// just one row, of lists alone.
std::optional<BoundQuery> RowsQuery(const BoundQuery& query);

// Its outputs are the query's keys, a value of the list's argument, and how often that occurs with
// those keys. Without keys it keeps only the values of the list.
BoundQuery CountsQuery(const BoundQuery& query, const Aggregate& list);

// Gives such a query its budget. With keys, a sample then goes on until each list is settled.
void SetBudget(BoundQuery& counts, const Aggregate& list, Budget budget);

}  // namespace circa::top
