// What an estimator refuses. Each throws Error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "circa/estimator.h"

namespace circa::estimator {

void CheckDesign(const Design& design);

// Whether the runs of a stratum's rows, each from first to end, are just those that were asked for.
void CheckRows(size_t stratum, const std::map<uint64_t, uint64_t>& runs, uint64_t asked);

// Whether a stratum's cells keep to its ranges.
void CheckRanges(const Design& design, size_t stratum, std::span<const RoundState::Cell> cells);

}  // namespace circa::estimator
