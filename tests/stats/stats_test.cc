#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "base/random.h"
#include "stats/moments.h"
#include "stats/quantile_sequence.h"
#include "stats/sort_tagged.h"
#include "stats/tolerance.h"
#include "stats/total_sequence.h"

namespace circa {
namespace {

constexpr int kRuns = 400;
constexpr double kAlpha = 0.1;  // for both limits together
// A true miss rate of kAlpha gives more misses than this with a chance below 1 in 1,000.
constexpr int kMostMisses = 60;

// Samples two strata without replacement, looks after every round, and counts the runs in which
// some look misses the total. `shrink` scales the interval around its middle.
int MissesOn(const std::function<double(double)>& value, double shrink) {
  std::vector<std::vector<double>> strata = {std::vector<double>(3000), std::vector<double>(5000)};
  double truth = 0;
  uint64_t counter = 0;
  for (auto& rows : strata) {
    for (double& row : rows) truth += row = value(UnitInterval(RandomAt(1, counter++)));
  }
  const std::array ranges = {std::ranges::minmax(strata[0]), std::ranges::minmax(strata[1])};
  int misses = 0;
  for (int run = 0; run < kRuns; ++run) {
    TotalSequence sequence(kAlpha / 2);
    double known = 0;
    double read = 0;
    bool missed = false;
    for (size_t round = 0, start = 0; round < 8; ++round, start += 100) {
      const double guess = round == 0 ? 0 : known / read;
      std::vector<Draw> draws;
      for (size_t s = 0; s < strata.size(); ++s) {
        std::vector<double>& rows = strata[s];
        Draw draw{static_cast<double>(rows.size() - start), 100, {ranges[s].min, ranges[s].max}};
        draw.guess = draw.range.Clamp(guess);
        for (size_t i = start; i < start + 100; ++i) {
          std::swap(rows[i], rows[i + Below(RandomAt(2, counter++), rows.size() - i)]);
          draw.sum += rows[i];
          draw.squares += (rows[i] - draw.guess) * (rows[i] - draw.guess);
        }
        known += draw.sum;
        read += draw.rows;
        draws.push_back(draw);
      }
      sequence.Update(known, draws, round == 0 ? 0 : 200, 3e4);
      const Bounds bounds = sequence.bounds();
      const double middle = std::midpoint(bounds.lo, bounds.hi);
      missed = missed || std::abs(truth - middle) > shrink * (bounds.hi - middle);
    }
    EXPECT_TRUE(sequence.bounds().finite());
    misses += missed ? 1 : 0;
  }
  return misses;
}

TEST(TotalSequence, CoversAtEveryLook) {
  EXPECT_LE(MissesOn([](double u) { return u; }, 1), kMostMisses);
  EXPECT_LE(MissesOn([](double u) { return u < 0.5 ? -1 : 1; }, 1), kMostMisses);
  EXPECT_LE(MissesOn([](double u) { return u < 0.001 ? 1000 : 0; }, 1), kMostMisses);
  EXPECT_LE(MissesOn([](double u) { return u < 0.001 ? -1000 : u; }, 1), kMostMisses);
}

TEST(TotalSequence, AThirdOfItsWidthDoesNotCover) {
  EXPECT_GT(MissesOn([](double u) { return u < 0.5 ? -1 : 1; }, 1.0 / 3), kMostMisses);
}

TEST(TotalSequence, PredictsTheWidthThatItsBetReaches) {
  // A coin of ±1 that comes out even, at a weight of 1,000.
  const Draw draw{1e7, 1e4, {-1, 1}, 0, 0, 1e4};
  TotalSequence sequence(0.025);
  for (int round = 0; round < 3; ++round) {
    const double predicted = sequence.PredictHalfWidth({1e10, 1e3});
    sequence.Update(0, {&draw, 1}, predicted, 1e10);
    EXPECT_NEAR(sequence.bounds().hi / predicted, 1, 0.02);
  }
  // Near the normal interval for the same rows, which the best single bet exceeds by 39%.
  EXPECT_LT(sequence.bounds().hi, 1.96 * std::sqrt(1e10 / 3) * 1.6);
}

// The same for a quantile of the numbers from 0 up, which both strata share unevenly.
int QuantileMisses(double fraction, double shrink) {
  constexpr size_t kCount = 200'000;
  constexpr size_t kDrawn = 2500;
  std::vector<std::vector<double>> strata(2);
  for (size_t i = 0; i < kCount; ++i)
    strata[i % 5 == 0 || i > 180'000 ? 0 : 1].push_back(static_cast<double>(i));
  const double truth = std::round(fraction * (kCount - 1));
  uint64_t counter = 0;
  int misses = 0;
  for (int run = 0; run < kRuns; ++run) {
    QuantileSequence sequence(fraction, kAlpha / 2);
    bool missed = false;
    for (size_t start = 0; start < 3 * kDrawn; start += kDrawn) {
      QuantileSequence::Rows drawn;
      for (std::vector<double>& rows : strata) {
        for (size_t i = start; i < start + kDrawn; ++i) {
          std::swap(rows[i], rows[i + Below(RandomAt(4, counter++), rows.size() - i)]);
          drawn.values.push_back(rows[i]);
        }
        drawn.EndRun(static_cast<double>(rows.size() - start) / kDrawn);
      }
      sequence.Update(drawn, start == 0 ? 0 : 0.0006 / std::sqrt(fraction * (1 - fraction)));
      const double middle = std::midpoint(sequence.bounds().lo, sequence.bounds().hi);
      missed = missed || std::abs(truth - middle) > shrink * (sequence.bounds().hi - middle);
    }
    EXPECT_LT(sequence.bounds().hi - sequence.bounds().lo, 0.04 * kCount);
    misses += missed ? 1 : 0;
  }
  return misses;
}

TEST(QuantileSequence, CoversAtEveryLook) {
  for (const double fraction : {0.03, 0.5, 0.9})
    EXPECT_LE(QuantileMisses(fraction, 1), kMostMisses);
}

TEST(QuantileSequence, AThirdOfItsWidthDoesNotCover) {
  EXPECT_GT(QuantileMisses(0.5, 1.0 / 3), kMostMisses);
}

TEST(Curvature, IsNeverBelowItsSeriesAndCloseToIt) {
  for (int step = 0; step < 900; ++step) {
    const double u = step / 1000.0;
    double series = 0;
    for (int k = 400; k >= 0; --k) series = series * u + 1.0 / (k + 2);
    EXPECT_GE(Curvature(u), series * (1 - 1e-14)) << u;
    EXPECT_LT(Curvature(u), series * 1.003) << u;
  }
}

TEST(SortTagged, AgreesWithAStableSort) {
  const std::vector<double> odd = {-kInfinity, -1e300, -0.0, 0.0, 5e-324, 1, kInfinity};
  uint64_t counter = 0;
  for (const uint32_t count : {0, 1, 16, 17, 500, 40'000}) {
    for (int shape = 0; shape < 4; ++shape) {
      std::vector<Tagged> items;
      for (uint32_t i = 0; i < count; ++i) {
        const uint64_t word = RandomAt(5, counter++);
        const double unit = UnitInterval(word);
        const std::array values = {unit - 0.5, std::round(30 * unit), std::exp(1400 * unit - 700),
                                   i % 9 == 0 ? odd[word % odd.size()] : 1 + unit * 1e-13};
        items.push_back({values[shape], i});
      }
      std::vector<Tagged> expected = items;
      std::ranges::stable_sort(expected, {}, &Tagged::value);
      SortTagged(items);
      EXPECT_TRUE(std::ranges::equal(items, expected, {}, &Tagged::tag, &Tagged::tag)) << count;
    }
  }
}

TEST(UnreadRowsLimit, AGroupOfThatSizeIsAlmostSurelySeen) {
  const double limit = UnreadRowsLimit(0, 0.01, 1e6, 0.05);
  EXPECT_LT(std::pow(1 - 0.01, limit) * 1e6 / limit, 0.05);
  EXPECT_GT(std::pow(1 - 0.01, limit / 4) * 1e6 / limit, 0.05);
}

TEST(Moments, MergingKeepsTheSpreadOfLargeNumbers) {
  Moments all;
  for (int i = 0; i < 7; ++i) all.Merge({1, 1e12 + i});
  EXPECT_DOUBLE_EQ(all.Mean(), 1e12 + 3);
  EXPECT_DOUBLE_EQ(all.Scatter(), 28);
  EXPECT_EQ(all.Around(1e12).sums, (std::array<double, 4>{21, 91, 441, 2275}));
}

TEST(AcceptableAnswers, AreThoseWithinToleranceOfEveryPossibleTruth) {
  uint64_t counter = 0;
  const auto between = [&](double lo, double hi) {
    return lo + (hi - lo) * UnitInterval(RandomAt(3, counter++));
  };
  int accepted = 0;
  for (int run = 0; run < 3000; ++run) {
    const double lo = between(-10, 10);
    const Bounds truth{lo, lo + between(0, 4)};
    const Tolerance tolerance{between(0, 2) * between(0, 1), run % 2 * between(0, 1)};
    const double answer = between(truth.lo, truth.hi);
    double excess = -kInfinity;
    for (int step = 0; step <= 400; ++step) {
      const double value = std::lerp(truth.lo, truth.hi, step / 400.0);
      excess =
          std::max(excess, std::abs(answer - value) -
                               std::max(tolerance.absolute, tolerance.relative * std::abs(value)));
    }
    if (std::abs(excess) < 0.05) continue;
    EXPECT_EQ(AcceptableAnswers(truth, tolerance).Contains(answer), excess < 0);
    accepted += excess < 0 ? 1 : 0;
  }
  EXPECT_GT(accepted, 500);
  EXPECT_TRUE(AcceptableAnswers({1, kInfinity}, {5, 5}).empty());
}

}  // namespace
}  // namespace circa
