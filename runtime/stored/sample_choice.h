// Which of a table's stored samples a query may read. It depends on nothing but the two.
#pragma once

#include <string_view>
#include <vector>

#include "planner/bound_query.h"

namespace circa {

// For each sample of the query's only table: why it is not tried, or nothing if it is.
std::vector<std::string_view> ObstaclesToSamples(const BoundQuery& query);

}  // namespace circa
