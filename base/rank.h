// The rule of quantile_disc, which queries and sketches share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace circa {

// Fractions that are this close count as equal, so that 0.07 of 100 values is 7 of them.
inline constexpr double kFractionTolerance = 4 * std::numeric_limits<double>::epsilon();

// The fewest of `count` values, but at least one, that make up the fraction of them.
inline uint64_t RankOfFraction(double fraction, uint64_t count) {
  if (fraction == 1) return count;
  const double rank = std::ceil((fraction - kFractionTolerance) * static_cast<double>(count));
  return std::min(count, static_cast<uint64_t>(std::max(rank, 1.0)));
}

}  // namespace circa
