#include "kernels/encode.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "base/buffer.h"
#include "base/random.h"
#include "kernels/dispatch.h"

namespace circa {
namespace {

constexpr std::array<size_t, 8> kLengths = {0, 1, 7, 64, 511, 512, 513, 1300};

std::vector<uint32_t> Shuffled(uint64_t key, size_t size) {
  std::vector<uint32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  if (size > 0) Permute(key, size, order);
  return order;
}

template <typename T>
std::vector<T> FromRandom(size_t count, const std::function<T(uint64_t random)>& make) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = make(RandomAt(count, i));
  return values;
}

class EncodeTest : public testing::TestWithParam<std::string> {
 protected:
  EncodeTest() { ForceTarget(GetParam()); }
  ~EncodeTest() override { ForceTarget(before_); }

 private:
  std::string before_ = CurrentTarget();
};
INSTANTIATE_TEST_SUITE_P(Targets, EncodeTest, testing::ValuesIn(SupportedTargets()),
                         [](const auto& target) { return target.param; });

TEST_P(EncodeTest, RangesAndFillsRespectNulls) {
  for (const size_t count : kLengths) {
    std::vector keys = FromRandom<int64_t>(count, Mix);
    const std::vector valid =
        FromRandom<uint8_t>(count, [](uint64_t random) { return random % 2; });
    const KeyRange inner{INT64_MIN / 10 * 9, INT64_MAX / 10 * 9};
    KeyRange all{5, 6};
    KeyRange some;
    std::vector<uint32_t> outside;
    std::vector filled = keys;
    for (uint32_t i = 0; i < count; ++i) {
      all = {std::min(all.min, keys[i]), std::max(all.max, keys[i])};
      if (valid[i] != 0) some = {std::min(some.min, keys[i]), std::max(some.max, keys[i])};
      if (valid[i] == 0) filled[i] = -3;
      if (keys[i] < inner.min || keys[i] > inner.max) outside.push_back(i);
    }
    const auto limits = [](KeyRange range) { return std::pair(range.min, range.max); };
    EXPECT_EQ(limits(ExtendRange({5, 6}, keys, nullptr)), limits(all));
    EXPECT_EQ(limits(ExtendRange({}, keys, valid.data())), limits(some));
    std::vector<uint32_t> found(count);
    found.resize(FindOutside(keys, inner, found.data()));
    EXPECT_EQ(found, outside);
    FillNulls(keys, valid.data(), -3);
    EXPECT_EQ(keys, filled);
  }
}

TEST_P(EncodeTest, RealsBecomeOrderedKeys) {
  std::vector reals = FromRandom<double>(1300, std::bit_cast<double, uint64_t>);
  reals.insert(reals.begin(), {0.0, -0.0, HUGE_VAL, -HUGE_VAL, NAN, -NAN, 5e-324});
  std::vector<int64_t> keys(reals.size());
  RealsToKeys(reals, keys.data());
  for (size_t i = 0; i < reals.size(); ++i) ASSERT_EQ(keys[i], KeyOfReal(reals[i])) << i;
}

TEST_P(EncodeTest, SumsRealsAsEveryOtherTargetDoes) {
  const std::vector keys = FromRandom<int64_t>(
      1300, [](uint64_t random) { return KeyOfReal(UnitInterval(random) - 0.3); });
  const std::vector valid = FromRandom<uint8_t>(1300, [](uint64_t random) { return random % 2; });
  double expected = 0;
  for (size_t i = 0; i < keys.size(); ++i) expected += valid[i] * RealOfKey(keys[i]);
  const double sum = SumRealKeys(keys, valid.data());
  EXPECT_NEAR(sum, expected, 1e-10);
  ForceTarget(SupportedTargets().back());
  EXPECT_EQ(SumRealKeys(keys, valid.data()), sum);
}

TEST_P(EncodeTest, RecognisesShortDecimals) {
  for (const bool single : {false, true}) {
    const std::vector integers = FromRandom<int64_t>(
        777, [&](uint64_t random) { return static_cast<int64_t>(random) >> (single ? 42 : 14); });
    std::vector<int64_t> keys;
    for (const int64_t integer : integers) {
      const double real = static_cast<double>(integer) / 100;
      keys.push_back(KeyOfReal(single ? static_cast<float>(real) : real));
    }
    EXPECT_TRUE(AreShortDecimals(keys, 100, single));
    for (const size_t place : {0, 400, 776}) {
      for (const double odd : {-0.0, 0.125}) {
        std::vector spoiled = keys;
        spoiled[place] = KeyOfReal(odd);
        EXPECT_FALSE(AreShortDecimals(spoiled, 100, single));
      }
    }
    ToShortDecimals(keys, 100);
    EXPECT_EQ(keys, integers);
  }
}

TEST_P(EncodeTest, FindsTheCommonStep) {
  for (const uint64_t step : {1ULL, 6ULL, 1000ULL, 1ULL << 40, 86'400'000'000ULL}) {
    for (const uint64_t last : {0ULL, 3ULL, 250ULL, 1ULL << 63, ~0ULL}) {
      std::vector keys = FromRandom<int64_t>(
          1300, [&](uint64_t random) { return kKeySign + random / step * step; });
      keys.back() = static_cast<int64_t>(kKeySign + last);
      EXPECT_EQ(CommonStep(keys, INT64_MIN), std::gcd(step, last));
    }
  }
  EXPECT_EQ(CommonStep(std::vector<int64_t>(600, -4), -4), 1);
}

TEST_P(EncodeTest, NarrowsAndTransposesEveryWidth) {
  for (int width = 1; width <= 64; ++width) {
    for (const size_t count : kLengths) {
      const uint64_t step = width <= 58 ? 24 : 1;
      const auto code_of = [&](uint64_t random) { return random >> (64 - width); };
      const std::vector codes = FromRandom<uint64_t>(count, code_of);
      std::vector keys = FromRandom<int64_t>(
          count, [&](uint64_t random) { return kKeySign + code_of(random) * step; });
      const std::vector order = Shuffled(width, count);
      const PlaneView view{nullptr, static_cast<uint32_t>(BlocksFor(count)), width};
      Buffer<uint8_t> expected(view.bytes(), 0);
      expected.push_back(0xaa);
      for (size_t row = 0; row < count; ++row) {
        for (int bit = 0; bit < width; ++bit) {
          const size_t plane = view.PlanesIn(bit / 8) - 1 - bit % 8;
          expected[view.Offset(bit / 8, row / 512) + plane * 64 + row % 512 / 8] |=
              (codes[order[row]] >> bit & 1) << row % 8;
        }
      }
      Buffer<uint8_t> planes(view.bytes() + 1, 0xaa);
      NarrowToCodes(keys, INT64_MIN, step, width);
      EXPECT_TRUE(GatherToPlanes(keys.data(), order, width, planes.data()) ==
                  std::accumulate(codes.begin(), codes.end(), UInt128{0}));
      ASSERT_TRUE(planes == expected) << width << " bits, " << count << " rows";
    }
  }
}

TEST_P(EncodeTest, PermutesEverySizeAsEveryOtherTargetDoes) {
  for (size_t size = 1; size < 70'000; size += 1 + size / 8) {
    std::vector order = Shuffled(size, size);
    std::vector<uint32_t> alone = {static_cast<uint32_t>(size / 2)};
    Permute(size, size, alone);
    EXPECT_EQ(alone[0], order[size / 2]);
    std::ranges::sort(order);
    for (size_t i = 0; i < size; ++i) ASSERT_EQ(order[i], i) << size;
  }
  const std::vector order = Shuffled(1, 5000);
  ForceTarget(SupportedTargets().back());
  EXPECT_EQ(Shuffled(1, 5000), order);
}

TEST(Shuffle, IsTheOneThatStoredFilesWereWrittenWith) {
  std::vector<uint32_t> positions = {0, 1, 999'999};
  Permute(42, 1'000'000, positions);
  EXPECT_EQ(positions, (std::vector<uint32_t>{673'554, 425'147, 344'609}));
}

using Shuffle = std::function<void(uint64_t key, uint32_t size, std::span<uint32_t> positions)>;

// Counts the rows in the first half of each period among a run of positions, under many keys.
// Returns whether those counts have the hypergeometric mean, variance and fourth moment.
bool SamplesUniformly(const Shuffle& shuffle, uint32_t size, uint32_t period) {
  constexpr int kKeys = 1000;
  const uint32_t sample = std::min<uint32_t>(512, size / 2);
  const uint32_t half = period / 2;
  const uint32_t marked = size / period * half + std::min(size % period, half);
  const double share = static_cast<double>(marked) / size;
  const double variance = sample * share * (1 - share) * (size - sample) / (size - 1);
  std::array<double, 3> moments{};
  std::vector<uint32_t> positions(sample);
  for (int key = 0; key < kKeys; ++key) {
    std::iota(positions.begin(), positions.end(), size / 3);
    shuffle(RandomAt(period, key), size, positions);
    const auto hits =
        std::ranges::count_if(positions, [&](uint32_t row) { return row % period < half; });
    const double z = (static_cast<double>(hits) - sample * share) / std::sqrt(variance);
    moments = {moments[0] + z, moments[1] + z * z - 1, moments[2] + z * z * z * z - 3};
  }
  // Five standard errors each, since the three terms have variances 1, 2 and 96.
  const double limit = 5 * std::sqrt(kKeys);
  return std::abs(moments[0]) < limit && std::abs(moments[1]) < limit * std::sqrt(2) &&
         std::abs(moments[2]) < limit * std::sqrt(96);
}

TEST(Shuffle, AnyRunOfPositionsIsAUniformSampleOfPeriodicData) {
  for (const uint32_t size : {600U, 4097U, 336'776U, 1U << 20}) {
    for (const uint32_t period : {2U, 7U, 32U, 512U, 1000U, 1024U, 2048U, size}) {
      if (period > size) continue;
      EXPECT_TRUE(SamplesUniformly(Permute, size, period)) << size << " rows, period " << period;
    }
  }
}

TEST(Shuffle, TheSameTestFailsARandomStride) {
  const Shuffle stride = [](uint64_t key, uint32_t size, std::span<uint32_t> positions) {
    for (uint32_t& position : positions) position = (position * (key | 1) + Mix(key)) % size;
  };
  for (const uint32_t period : {2U, 1024U, 1U << 20}) {
    EXPECT_FALSE(SamplesUniformly(stride, 1U << 20, period)) << period;
  }
}

}  // namespace
}  // namespace circa
