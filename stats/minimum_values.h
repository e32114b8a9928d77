// Limits on a number of distinct values, from the smallest of their hashes.
//
// Hashes count as independent and uniform, and are given as shares of their range. Of n hashes, the
// number at or below a share p is binomial, and the limits invert its tails through Zubkov and
// Serov's inequality. That holds at every n, and gives away less than one hash on each side. Each
// side misses with a chance of at most half the `risk`. A call takes well under a microsecond.
#pragma once

#include <cstdint>

#include "base/bounds.h"

namespace circa {

// In (0, 1].
inline double ShareOfHash(uint64_t hash) { return (static_cast<double>(hash) + 1) * 0x1p-64; }

// From the k-th smallest hash. Unbiased, except that it is at least k.
double DistinctFromKth(uint64_t k, double kth);
Bounds DistinctLimitsFromKth(uint64_t k, double kth, double risk);

// From `seen` distinct hashes at or below a threshold. That is fixed beforehand, or is where a
// growing threshold first meets a rule that more hashes only make it meet sooner, such as the k-th
// smallest hash of any set (which then does not count as seen). The estimate is seen / threshold.
Bounds DistinctLimitsBelow(uint64_t seen, double threshold, double risk);

// The least k for which this file can promise hi - lo <= error * (hi + lo) of
// DistinctLimitsFromKth, whatever the hash. It is 2^62 if that is too few.
uint64_t MinimumValuesFor(double error, double risk);

}  // namespace circa
