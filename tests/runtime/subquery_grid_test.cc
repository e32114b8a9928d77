#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <tuple>

#include "runtime/subquery/grid.h"

namespace circa::subquery {
namespace {

TEST(SnapToGrid, TheSharesOfAllRangesAroundAValueAddUpToAtMostOne) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-24, 4);
  for (const double truth : {1.0, -1000.0, 0.3, 1e300, 1e-310, 0.0}) {
    const auto reach = [&] {
      return (truth == 0 ? 1 : std::abs(truth)) * std::exp2(exponent(random));
    };
    std::map<std::tuple<double, double, bool>, double> shares;
    for (int trial = 0; trial < 100'000; ++trial) {
      const ValueRange range = {{truth - reach(), truth + reach()}, trial % 8 == 0};
      const Snapped snapped = SnapToGrid(range);
      ASSERT_EQ(Hull(snapped.range.bounds, range.bounds), snapped.range.bounds);
      ASSERT_EQ(snapped.range.may_be_null, range.may_be_null);
      shares[{snapped.range.bounds.lo, snapped.range.bounds.hi, range.may_be_null}] = snapped.share;
    }
    double total = 0;
    for (const auto& [range, share] : shares) total += share;
    EXPECT_LE(total, 1) << truth;
  }
}

TEST(SnapToGrid, WidensLittle) {
  EXPECT_EQ(SnapToGrid({{98.7, 101.2}, false}).range.bounds, (Bounds{98.5, 101.5}));
  EXPECT_EQ(SnapToGrid({{0, kInfinity}, false}).range.bounds, Bounds{});
}

}  // namespace
}  // namespace circa::subquery
