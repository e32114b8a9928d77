// Aggregates whole segments from what their zone maps record, without reading a row.
#pragma once

#include <cstddef>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/partial.h"

namespace circa {

bool StatisticsSuffice(const AggregatePlan& plan, size_t segment);

// Adds the plan's summarised segments. They add to moments only for a variance.
void AddStatistics(const AggregatePlan& plan, Partial& partial);

}  // namespace circa
