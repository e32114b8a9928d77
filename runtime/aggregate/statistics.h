// Aggregates whole segments from what their zone maps record, without reading a row.
#pragma once

#include <cstddef>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/partial.h"

namespace circa {

bool StatisticsSuffice(const AggregatePlan& plan, size_t segment);

// Adds the plan's summarised segments. They add nothing to moments.
void AddStatistics(const AggregatePlan& plan, Partial& partial);

// Whether a chunk's values add up to what its codes' sum gives, but for the rounding of reals.
bool SumsAsCodes(const ColumnChunk& chunk, const Node& column);

}  // namespace circa
