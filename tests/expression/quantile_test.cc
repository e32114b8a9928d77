#include "expression/quantile.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace circa {
namespace {

using enum AggregateFunction;

Int128 Between(Int128 lower, Int128 upper, double weight, Type type) {
  return InterpolateQuantiles(Vector::Repeat(Value::Integer(lower, type), 1),
                              Vector::Repeat(Value::Integer(upper, type), 1), {&weight, 1}, type)
      .IntegerAt(0);
}

TEST(RanksOf, CountsDecimalFractionsExactlyFromEitherEnd) {
  for (const uint64_t count :
       {1ULL, 2ULL, 7ULL, 100ULL, 1000ULL, 59'986'052ULL, 3'000'000'000ULL}) {
    for (uint64_t parts = 0; parts <= 10'000; ++parts) {
      const double fraction = static_cast<double>(parts) / 10'000;
      const uint64_t place = std::max<uint64_t>((parts * count + 9'999) / 10'000, 1);
      ASSERT_EQ(RanksOf(kQuantileDisc, fraction, count).lower, place - 1) << fraction;
      ASSERT_EQ(RanksOf(kQuantileDisc, AscendingFraction(kQuantileDisc, fraction), count).lower,
                count - place)
          << fraction;
      ASSERT_LT(RanksOf(kQuantileCont, fraction, count).upper, count);
    }
  }
}

TEST(InterpolateQuantiles, KeepsEveryDigitOfLargeDecimals) {
  const Int128 large = PowerOfTen(17);
  EXPECT_TRUE(Between(large + 1, large + 4, 0.5, Type::Decimal(18, 0)) == large + 2);
  EXPECT_TRUE(Between(-large - 4, -large - 1, 0.5, Type::Decimal(18, 0)) == -large - 2);
  const Int128 most = PowerOfTen(38) - 1;
  EXPECT_TRUE(Between(most - 3, most, 0.5, Type::Decimal(38, 0)) == most - 2);
  const Int128 near_top = Between(-most, most, 1 - 0x1p-53, Type::Decimal(38, 0));
  EXPECT_TRUE(near_top > most - PowerOfTen(23) && near_top <= most);
}

}  // namespace
}  // namespace circa
