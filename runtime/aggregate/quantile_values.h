// Finds quantiles in the values that a partial has gathered.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/quantile_fold.h"

namespace circa {

// The values of the groups in these slots. Their brackets must hold.
Vector QuantileValues(const AggregatePlan& plan, size_t aggregate, const Partial& partial,
                      std::span<const uint32_t> slots);

// From an even sample of the rows: for each group, bounds that almost surely hold its quantile.
Brackets BracketsFrom(const AggregatePlan& plan, const Partial& sample);

// Whether each quantile lies inside its bracket.
bool BracketsHold(const AggregatePlan& plan, const Partial& partial);

}  // namespace circa
