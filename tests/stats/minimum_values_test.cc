#include "stats/minimum_values.h"

#include <gtest/gtest.h>

#include <cmath>

namespace circa {
namespace {

// The chance of at most `most` successes in n trials.
double AtMost(double n, double p, double most) {
  long double sum = 0;
  long double log_term = n * std::log1p(-p);
  for (int i = 0; i <= std::min(most, n); ++i) {
    sum += std::exp(log_term);
    log_term += std::log((n - i) / (i + 1) * p / (1 - p));
  }
  return static_cast<double>(sum);
}

TEST(MinimumValues, EveryExcludedCountIsAsUnlikelyAsTheRiskAllows) {
  for (const uint64_t k : {1, 2, 3, 10, 100, 3000}) {
    const auto m = static_cast<double>(k);
    for (const double share : {1e-5, 0.01, 0.3, 0.9, 0.999}) {
      for (const double risk : {0.9, 0.05, 1e-6}) {
        SCOPED_TRACE(testing::Message() << k << " " << share << " " << risk);
        const Bounds kth = DistinctLimitsFromKth(k, share, risk);
        EXPECT_LE(1 - AtMost(kth.lo - 1, share, m - 1), risk / 2);
        EXPECT_LE(AtMost(kth.hi + 1, share, m - 1), risk / 2);
        const Bounds below = DistinctLimitsBelow(k, share, risk);
        EXPECT_EQ(below.lo, kth.lo);
        EXPECT_LE(AtMost(below.hi + 1, share, m), risk / 2);
        // One hash more than the exact limits would allow is all that they give away.
        EXPECT_GT(AtMost(below.hi, share, m + 1), risk / 2 * 0.999);
        EXPECT_GT(1 - AtMost(below.lo, share, m - 2), risk / 2 * 0.999);
      }
    }
  }
}

TEST(MinimumValues, HandlesTheEnds) {
  EXPECT_EQ(DistinctLimitsBelow(7, 1, 0.05), Bounds::Point(7));
  const Bounds none = DistinctLimitsBelow(0, 0.001, 0.05);
  EXPECT_EQ(none.lo, 0);
  EXPECT_LE(AtMost(none.hi + 1, 0.001, 0), 0.025);
  EXPECT_TRUE(DistinctLimitsFromKth(5, ShareOfHash(0), 1e-300).finite());
  EXPECT_EQ(DistinctFromKth(11, 0.01), 1000);
}

TEST(MinimumValues, TheLeastKMeetsTheErrorAndATenthFewerDoNot) {
  for (const double error : {0.001, 0.02, 0.1}) {
    const uint64_t k = MinimumValuesFor(error, 0.05);
    const auto meets = [&](uint64_t size, double share) {
      const Bounds limits = DistinctLimitsFromKth(size, share, 0.05);
      return limits.hi - limits.lo <= error * (limits.hi + limits.lo);
    };
    for (const double share : {1e-12, 1e-3, 0.5, 0.9999}) EXPECT_TRUE(meets(k, share));
    EXPECT_FALSE(meets(k * 9 / 10, 1e-12));
  }
}

}  // namespace
}  // namespace circa
