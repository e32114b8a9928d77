#include "circa/distributions.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "base/random.h"
#include "base/vector.h"
#include "circa/error.h"
#include "kernels/dispatch.h"

namespace circa::synopses {
namespace {

std::vector<int64_t> RandomNumbers(size_t count, uint64_t limit) {
  std::vector<int64_t> numbers(count);
  for (size_t i = 0; i < count; ++i)
    numbers[i] = static_cast<int64_t>(Below(RandomAt(1, i), limit));
  return numbers;
}

void ExpectInside(const Estimate& estimate, int64_t truth) {
  EXPECT_LE(estimate.lower, truth);
  EXPECT_GE(estimate.upper, truth);
}

TEST(Distributions, ADecimalKeepsItsScale) {
  const Value price = Value::Integer(345, Type::Decimal(10, 2));
  Kll kll;
  kll.Update(Vector::Repeat(price, 1));
  EXPECT_EQ(DeserializeAs<Kll>(kll.Serialize()).Quantile(0.5),
            (ValueEstimate{price, price, price}));
}

TEST(Distributions, TheHaarTransformOfTheTextbook) {
  EXPECT_THAT(HaarTransform(std::vector<double>{2, 2, 0, 2, 3, 5, 4, 4}),
              testing::ElementsAre(2.75, -1.25, 0.5, 0, 0, -1, -1, 0));
}

TEST(Distributions, EveryRangeIsBoundedAtOnce) {
  const std::vector<int64_t> numbers = RandomNumbers(500, 70);
  Histogram wide(Kind::kEquiWidth, {5});
  Histogram deep(Kind::kEquiDepth, {2});
  Wavelet counted(6, Wavelet::Of::kFrequencies);
  Wavelet series(6);
  for (Synopsis* synopsis : std::vector<Synopsis*>{&wide, &deep, &counted, &series})
    synopsis->Update(numbers);
  for (int64_t first = 0; first < 72; ++first) {
    for (int64_t end = first; end < 72; ++end) {
      int64_t count = 0;
      int64_t sum = 0;
      for (const int64_t number : numbers) {
        if (number < first || number >= end) continue;
        ++count;
        sum += number;
      }
      const ValueRange range{Value::Integer(first), Value::Integer(end), false, true};
      for (const Histogram* histogram : {&wide, &deep}) {
        ExpectInside(histogram->Count(range), count);
        ExpectInside(histogram->Sum(range), sum);
      }
      ExpectInside(counted.Sum(range), count);
      ExpectInside(series.Sum(range), std::reduce(&numbers[first], &numbers[end]));
    }
  }
}

TEST(Distributions, ACopyChangesOnItsOwn) {
  Histogram first(Kind::kEquiDepth);
  first.Update(RandomNumbers(10, 5));
  EXPECT_EQ(first.Count({}), Estimate::Exact(10));
  Histogram second = first;
  second.Merge(first);
  EXPECT_EQ(second.Count({}), Estimate::Exact(20));
  EXPECT_EQ(first.Count({}), Estimate::Exact(10));
}

TEST(Distributions, AFailedMergeChangesNothing) {
  const Vector number = Vector::Repeat(Value::Integer(1), 1);
  const Vector real = Vector::Repeat(Value::Real(1), 1);
  GridHistogram grid({{4}, {4}});
  GridHistogram other = grid;
  grid.Update(std::vector{&number, &number});
  other.Update(std::vector{&number, &real});
  const std::vector<uint8_t> before = grid.Serialize();
  EXPECT_THROW(grid.Merge(other), Error);
  EXPECT_EQ(grid.Serialize(), before);
}

TEST(Distributions, ThreadsMayAskFirstAtOnce) {
  Histogram histogram(Kind::kEquiDepth);
  histogram.Update(RandomNumbers(10000, 1 << 30));
  const auto unasked = Synopsis::Deserialize(histogram.Serialize());
  const ValueRange range{Value::Integer(1 << 28)};
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      EXPECT_EQ(static_cast<const Histogram&>(*unasked).Sum(range), histogram.Sum(range));
    });
  }
}

TEST(Distributions, MemoryStopsGrowing) {
  Kll kll;
  Histogram deep(Kind::kEquiDepth, {16});
  Wavelet series(16);
  const std::vector<int64_t> numbers = RandomNumbers(50000, uint64_t{1} << 50);
  for (Synopsis* synopsis : std::vector<Synopsis*>{&kll, &deep, &series}) {
    for (int i = 0; i < 20; ++i) synopsis->Update(numbers);
    EXPECT_LT(synopsis->bytes(), synopsis == &series ? 1100000 : 100000);
  }
}

TEST(Distributions, KllIsTheSameOnEveryInstructionSet) {
  const std::string chosen = CurrentTarget();
  const auto build = [] {
    Kll kll;
    kll.Update(RandomNumbers(9999, 1000));
    return kll.Serialize();
  };
  const std::vector<uint8_t> expected = build();
  for (const std::string& target : SupportedTargets()) {
    ForceTarget(target);
    EXPECT_EQ(build(), expected) << target;
  }
  ForceTarget(chosen);
}

}  // namespace
}  // namespace circa::synopses
