#include "runtime/subquery/grid.h"

#include <algorithm>
#include <cmath>

namespace circa::subquery {
namespace {

// A range spans at most this many cells, whose width is a power of two.
constexpr int kMostCells = 8;
// Of one width, the ranges that can hold a given value.
constexpr double kRangesPerWidth = (kMostCells + 1) * (kMostCells + 2) / 2.0;
// A cell is wider than 2^-16 of the range's magnitude. Unless the range reaches 0, it is also no
// wider than any value in it, which leaves 16 widths for a given value.
constexpr int kWidths = 16;
constexpr double kWidthsOfDoubles = 2100;
// For the ranges that reach 0, are unbounded or admit NULL.
constexpr double kRareShare = 0.1;

Bounds Snap(Bounds bounds) {
  constexpr double kSmallest = 1e-300;
  if (!bounds.finite()) return {};
  for (int exponent = std::ilogb(std::max(bounds.Magnitude(), kSmallest)) - kWidths + 1;;
       ++exponent) {
    const double cell = std::ldexp(1.0, exponent);
    // A quotient that underflows must still leave its side of 0.
    const double lo = std::min(std::floor(bounds.lo / cell), bounds.lo < 0 ? -1 : kInfinity);
    const double hi = std::max(std::ceil(bounds.hi / cell), bounds.hi > 0 ? 1 : -kInfinity);
    if (hi - lo > kMostCells) continue;
    const Bounds snapped = {lo * cell, hi * cell};
    return snapped.finite() ? snapped : Bounds{};
  }
}

}  // namespace

Snapped SnapToGrid(const ValueRange& range) {
  const Bounds bounds = Snap(range.bounds);
  const bool is_rare = range.may_be_null || bounds.Contains(0);
  return {{bounds, range.may_be_null},
          is_rare ? kRareShare / (2 * kWidthsOfDoubles * kRangesPerWidth)
                  : (1 - kRareShare) / (kWidths * kRangesPerWidth)};
}

}  // namespace circa::subquery
