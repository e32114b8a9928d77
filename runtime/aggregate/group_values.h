#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/vector.h"
#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/partial.h"

namespace circa {

// Throws the Error for a sum that overflows its type.
[[noreturn]] void RefuseSum(Type type);

// The mean of `count` numbers, whose stored integers add up to `sum` and have that many units per
// one.
double IntegerAverage(Int128 sum, uint64_t count, double units);

// The keys of the groups in these slots. Texts may point into the partial or the table.
std::vector<Vector> KeyValues(const AggregatePlan& plan, const Partial& partial,
                              std::span<const uint32_t> slots);

// A measure's values from their ordered bits, one for each slot, with NULL where it has none.
Vector ValuesOfBits(const Measure& measure, std::span<const uint64_t> bits, const Partial& partial,
                    std::span<const uint32_t> slots);

// One aggregate of those groups, over the rows that the partial has taken.
Vector AggregateValues(const AggregatePlan& plan, size_t aggregate, const Partial& partial,
                       std::span<const uint32_t> slots);

// The keys and then the aggregates: what HAVING and the outputs read.
std::vector<Vector> GroupValues(const AggregatePlan& plan, const Partial& partial,
                                std::span<const uint32_t> slots);

}  // namespace circa
