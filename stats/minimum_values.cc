#include "stats/minimum_values.h"

#include <algorithm>
#include <cmath>

#include "stats/critical_value.h"

namespace circa {
namespace {

// Means beyond which a count of `hashes` is z deviations off, however small the share.
double LeastMean(double hashes, double z) { return std::max(0.0, hashes - z * std::sqrt(hashes)); }
double MostMean(double hashes, double z) { return hashes + z * std::sqrt(hashes) + z * z / 2; }

// Moves n towards the nearest root of n * KL(hashes / n, share) = z^2 / 2. That is convex in n, so
// Newton's steps from outside stay outside, and stopping early is safe.
double Tighten(double n, double hashes, double share, double z) {
  const double log_rest = std::log1p(-share);
  for (int i = 0; i < 8; ++i) {
    const double slope = std::log1p(-hashes / n) - log_rest;
    const double excess =
        hashes * std::log(hashes / (n * share)) + (n - hashes) * slope - z * z / 2;
    if (!(excess > 1e-4)) break;
    n -= excess / slope;
  }
  return n;
}

// At least `seen` hashes lie at or below the share, and fewer than `beyond` lie below it.
Bounds Limits(double seen, double beyond, double share, double risk) {
  if (share >= 1) return Bounds::Point(seen);
  const double z = NormalCriticalValue(risk);
  double lo = seen;
  if (const double fewer = seen - 1; fewer > seen * share) {
    lo = Tighten(std::max(seen, LeastMean(fewer, z) / share), fewer, share, z);
  }
  return {std::ceil(lo), std::floor(Tighten(MostMean(beyond, z) / share, beyond, share, z))};
}

}  // namespace

double DistinctFromKth(uint64_t k, double kth) {
  return std::max(static_cast<double>(k), static_cast<double>(k - 1) / kth);
}

Bounds DistinctLimitsFromKth(uint64_t k, double kth, double risk) {
  return Limits(static_cast<double>(k), static_cast<double>(k), kth, risk);
}

Bounds DistinctLimitsBelow(uint64_t seen, double threshold, double risk) {
  return Limits(static_cast<double>(seen), static_cast<double>(seen + 1), threshold, risk);
}

uint64_t MinimumValuesFor(double error, double risk) {
  const double z = NormalCriticalValue(risk);
  uint64_t too_few = 1;
  uint64_t enough = uint64_t{1} << 62;
  while (enough - too_few > 1) {
    const uint64_t k = too_few + (enough - too_few) / 2;
    const double lo = LeastMean(static_cast<double>(k - 1), z);
    const double hi = MostMean(static_cast<double>(k), z);
    (hi - lo <= error * (hi + lo) ? enough : too_few) = k;
  }
  return enough;
}

}  // namespace circa
