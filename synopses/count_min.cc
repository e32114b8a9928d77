#include <algorithm>
#include <cmath>

#include "circa/sketches.h"
#include "stats/critical_value.h"
#include "synopses/whole_limits.h"

namespace circa::synopses {
namespace {

// Each row is too high by weight / width on average, so Markov's inequality bounds the least of
// them.
Estimate FromLeast(Int128 least, Int128 weight, uint64_t width, size_t depth, double confidence) {
  CheckConfidence(confidence);
  if (least == 0) return Estimate::Exact(0);
  const double excess = RoundedUp(weight) / static_cast<double>(width) *
                        std::pow(1 - confidence, -1 / static_cast<double>(depth));
  const Int128 lower = excess < RoundedDown(least) ? least - static_cast<Int128>(excess) : 0;
  return Estimate::Likely(static_cast<double>(least), RoundedDown(lower), RoundedUp(least),
                          confidence);
}

}  // namespace

void CountMin::CheckNotNegative() const {
  if (total() == mass() || std::ranges::min(counters()) >= 0) return;
  Refuse("estimate from",
         "more of some item was deleted than added, which voids its bounds. Use a Count-Sketch for "
         "negative totals");
}

Estimate CountMin::EstimateCount(const Value& item, double confidence) const {
  CheckNotNegative();
  return FromLeast(CountsOf(item).front(), total(), width(), depth(), confidence);
}

Estimate CountMin::EstimateJoinSize(const CountMin& other, double confidence) const {
  CheckNotNegative();
  other.CheckNotNegative();
  const std::vector<Int128> products = ProductsWith(other);
  return FromLeast(products.front(), Int128{total()} * other.total(),
                   std::min(width(), other.width()), products.size(), confidence);
}

}  // namespace circa::synopses
