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

// Narrows each bracket to where the group's quantile almost surely lies, given that the partial
// holds an even `share` of the rows, give or take `unevenness` of its own. The partial follows
// them.
void NarrowBrackets(const AggregatePlan& plan, double share, double unevenness, Partial& partial,
                    Brackets& brackets);

// Whether each quantile lies inside its bracket.
bool BracketsHold(const AggregatePlan& plan, const Partial& partial);

}  // namespace circa
