// What Python cannot reach, or not quickly. tests/python/test_sketches.py has the rest.
#include "circa/sketches.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "base/vector.h"
#include "kernels/dispatch.h"
#include "synopses/words.h"

namespace circa::synopses {
namespace {

Vector Range(int64_t first, size_t count) {
  Vector numbers({TypeId::kBigInt}, count);
  std::iota(numbers.integers.begin(), numbers.integers.end(), first);
  return numbers;
}

struct Misses {
  double worst = 0;           // the highest share, over all n, of seeds that missed
  double worst_narrowed = 0;  // with limits half as far from the estimate
  double worst_bias = 0;
};

// Counts 1...n for every n up to 5 times the registers.
Misses MissesOfEveryCount(uint64_t precision, bool merged) {
  constexpr int kSeeds = 400;
  const int most = 5 << precision;
  std::vector<Misses> sums(most + 1);
  for (int seed = 0; seed < kSeeds; ++seed) {
    HyperLogLog sketch(precision, seed);
    for (int n = 1; n <= most; ++n) {
      sketch.Update(Range(n, 1));
      HyperLogLog asked = sketch;
      if (merged) asked.Merge(sketch);
      const auto [value, lower, upper, guarantee, confidence] = asked.EstimateDistinct();
      EXPECT_EQ(guarantee, Guarantee::kAsymptotic);
      sums[n].worst += n < lower || n > upper ? 1 : 0;
      sums[n].worst_narrowed += 2 * n < lower + value || 2 * n > upper + value ? 1 : 0;
      sums[n].worst_bias += value / n - 1;
    }
  }
  Misses misses;
  for (const Misses& sum : sums) {
    misses.worst = std::max(misses.worst, sum.worst / kSeeds);
    misses.worst_narrowed = std::max(misses.worst_narrowed, sum.worst_narrowed / kSeeds);
    misses.worst_bias = std::max(misses.worst_bias, std::abs(sum.worst_bias) / kSeeds);
  }
  return misses;
}

TEST(HyperLogLog, HoldsAtEveryCountAcrossItsForms) {
  // Of 400 seeds, 38 miss with a chance below 1 in 5,000.
  constexpr double kTooMany = 38.0 / 400;
  for (const uint64_t precision : {4, 8}) {
    for (const bool merged : {false, true}) {
      SCOPED_TRACE(testing::Message() << precision << " " << merged);
      const Misses misses = MissesOfEveryCount(precision, merged);
      EXPECT_LT(misses.worst, kTooMany);
      EXPECT_GT(misses.worst_narrowed, kTooMany);
      EXPECT_LT(misses.worst_bias, 0.2 / std::sqrt(1 << precision));
    }
  }
}

template <typename Class>
void ExpectSameBytesHoweverFed(const Class& empty) {
  Vector values = Range(0, 20'000);
  for (int64_t& value : values.integers) value = static_cast<int64_t>(RandomAt(3, value) % 9000);
  Class at_once = empty;
  at_once.Update(values);
  for (const std::string& target : SupportedTargets()) {
    ForceTarget(target);
    Class in_parts = empty;
    for (size_t first = 0, size = 1; first < values.size; first += size, size = 2 * size + 1) {
      in_parts.Update(
          std::span(values.integers).subspan(first, std::min(size, values.size - first)));
      in_parts = DeserializeAs<Class>(in_parts.Serialize());
    }
    EXPECT_EQ(in_parts.Serialize(), at_once.Serialize()) << KindName(Class::kKind) << " " << target;
  }
  ForceTarget(SupportedTargets().front());
}

TEST(Sketches, DependNeitherOnBatchesNorOnReloadsNorOnTheTarget) {
  ExpectSameBytesHoweverFed(HyperLogLog(8));
  ExpectSameBytesHoweverFed(MinimumValues(100));
  ExpectSameBytesHoweverFed(CountMin(100, 3));
  ExpectSameBytesHoweverFed(CountSketch(100, 3));
  ExpectSameBytesHoweverFed(FrequentItems(50));
}

TEST(Sketches, SkipTheNullsOfVectorsAndOfTheirWeights) {
  Vector values = Range(0, 5000);
  Vector weights = Range(0, 5000);
  values.SetNull(4000);
  weights.SetNull(3000);
  FrequentItems items(5000);
  items.Update(values, &weights);
  EXPECT_EQ(items.count(), 4998);
  EXPECT_EQ(items.total(), 4999 * 5000 / 2 - 7000);
  EXPECT_EQ(items.EstimateCount(Value::Integer(4001)), Estimate::Exact(4001));
  EXPECT_EQ(items.EstimateCount(Value::Integer(4000)), Estimate::Exact(0));
}

TEST(Sketches, CountEqualIntervalsOnce) {
  MinimumValues sketch;
  for (const Int128 parts :
       {Int128{1} << 96, Int128{30} << 64, Int128{30} * 86'400'000'000, Int128{1}}) {
    sketch.Update(Vector::Repeat(Value::Integer(parts, {TypeId::kInterval}), 1));
  }
  EXPECT_EQ(sketch.EstimateDistinct(), Estimate::Exact(2));
}

TEST(FrequentItems, TellsApartValuesWhoseHashesCollide) {
  const Vector half = Vector::Repeat(Value::Real(0.5), 3);
  int64_t word = 0;
  WriteWords(half, 0, 1, &word);
  FrequentItems items;
  items.Update(half);
  items.Update(Range(word, 1));
  EXPECT_EQ(items.EstimateCount(Value::Real(0.5)), Estimate::Exact(3));
  EXPECT_EQ(items.EstimateCount(Value::Integer(word)), Estimate::Exact(1));
}

}  // namespace
}  // namespace circa::synopses
