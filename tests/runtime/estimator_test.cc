#include "circa/estimator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <set>

#include "circa/sketches.h"
#include "kernels/dispatch.h"
#include "storage/arrow_stream.h"
#include "tests/storage/arrow_source.h"

namespace circa::estimator {
namespace {

using ::testing::HasSubstr;

const std::vector<Measure> kMeasures = {Measure::kCount, Measure::kSum, Measure::kMean};

// The strata of a table, each drawn from by a partial shuffle.
class Host {
 public:
  // Strata of unlike sizes and scales, a rare large value, a filter and NULLs.
  explicit Host(size_t rows, int32_t groups = 2) {
    design = {.measures = kMeasures, .groups = groups, .error = {.relative = 0.1}};
    for (const double scale : {1, 3, 10}) {
      auto& stratum = strata_.emplace_back();
      for (size_t i = 0; i < rows / static_cast<size_t>(scale); ++i) {
        const double value = i % 13 == 0 ? NAN : scale * (i % 53 == 0 ? 20 : 1 + std::sin(i));
        stratum.emplace_back(i % 7 == 0 ? kNoGroup : static_cast<int32_t>(i % 3 == 0), value);
      }
      design.strata.push_back({stratum.size(), {{}, {0, 20 * scale}, {0, 20 * scale}}});
    }
    truth_.resize(groups * kMeasures.size());
    for (const auto& stratum : strata_) {
      for (const auto& [group, value] : stratum) {
        if (group == kNoGroup || std::isnan(value)) continue;
        double* cells = &truth_[group * kMeasures.size()];
        cells[2] = (cells[1] += value) / ++cells[0];
      }
    }
  }

  double Truth(int32_t group, size_t measure) const {
    return truth_[group * kMeasures.size() + measure];
  }

  void Step(Estimator& estimator) {
    RoundState state = estimator.NewState();
    for (size_t s = 0; s < strata_.size(); ++s) {
      std::vector<int32_t> groups;
      std::vector<double> values;
      for (size_t i = estimator.rows_read()[s]; values.size() < estimator.sizes()[s]; ++i) {
        std::swap(strata_[s][i], strata_[s][i + random_() % (strata_[s].size() - i)]);
        groups.push_back(strata_[s][i].first);
        values.push_back(strata_[s][i].second);
      }
      state.Add({s}, {values.size(), groups, {values, values, values}});
    }
    estimator.EndRound(state);
  }

  Estimator Run() {
    Estimator estimator(design);
    while (!estimator.budget_met()) Step(estimator);
    return estimator;
  }

  Design design;

 private:
  std::vector<std::vector<std::pair<int32_t, double>>> strata_;
  std::vector<double> truth_;
  std::mt19937_64 random_{1};
};

uint64_t RowsRead(const Estimator& estimator) {
  return std::reduce(estimator.rows_read().begin(), estimator.rows_read().end());
}

constexpr int kRuns = 200;
// A binomial count of 200 trials at 5% exceeds this less than once in a thousand times.
constexpr int kMostMisses = 21;

// The runs in which any interval of any round, narrowed to that share, or any final value fails.
int Misses(double share, uint64_t most_rows = UINT64_MAX) {
  Host host(400'000);
  int misses = 0;
  for (int run = 0; run < kRuns; ++run) {
    Estimator estimator(host.design);
    bool missed = false;
    while (!estimator.budget_met()) {
      std::vector<uint64_t> sizes = estimator.sizes();
      for (uint64_t& size : sizes) size = std::min(size, most_rows);
      estimator.Resize(sizes);
      host.Step(estimator);
      for (int i = 0; i < 6; ++i) {
        const auto [value, lower, upper, met] = estimator.At(i / 3, i % 3);
        const double error = host.Truth(i / 3, i % 3) - value;
        missed |= !(error >= (lower - value) * share && error <= (upper - value) * share);
        missed |= met && std::abs(error) > 0.1 * host.Truth(i / 3, i % 3);
      }
    }
    EXPECT_LT(RowsRead(estimator), 100'000);
    misses += missed ? 1 : 0;
  }
  return misses;
}

TEST(Estimator, CoversSkewedData) { EXPECT_LE(Misses(1), kMostMisses); }
TEST(Estimator, CoversInRoundsThatTheHostSizes) { EXPECT_LE(Misses(1, 500), kMostMisses); }
TEST(Estimator, NarrowedIntervalsFailTheCoverageTest) { EXPECT_GT(Misses(0.3), kMostMisses); }

// The runs that miss the sum or the mean of 10^7 rows, of which `rare` are `large` and the others
// `usual`. With `hides`, the host declares a range without the large ones.
int MissesOnTwoValues(double usual, double large, uint64_t rare, ErrorBudget error, bool hides) {
  constexpr uint64_t kRows = 10'000'000;
  const double mean = (usual * kRows + (large - usual) * static_cast<double>(rare)) / kRows;
  const Range range{std::min(usual, large), std::max(usual, large)};
  std::mt19937_64 random(2);
  int misses = 0;
  for (int run = 0; run < kRuns; ++run) {
    // Where the large values lie in the shuffled stratum.
    std::set<uint64_t> places;
    while (places.size() < rare) places.insert(random() % kRows);
    const Range declared = hides ? Range{usual - 1, usual + 1} : range;
    Estimator estimator(
        {{{kRows, {declared, declared}}}, {Measure::kSum, Measure::kMean}, 1, error});
    bool missed = false;
    while (!estimator.budget_met()) {
      const uint64_t first = estimator.rows_read()[0];
      const uint64_t rows = estimator.sizes()[0];
      const auto hits = static_cast<double>(
          std::distance(places.lower_bound(first), places.lower_bound(first + rows)));
      if (hides && hits > 0) break;
      const double others = static_cast<double>(rows) - hits;
      const Range seen = hits > 0 ? range : Range{usual, usual};
      const Sums sums{rows, others * usual + hits * large,
                      others * usual * usual + hits * large * large, seen.lo, seen.hi};
      RoundState state = estimator.NewState();
      state.Add({}, rows, std::vector{sums, sums});
      estimator.EndRound(state);
      for (const auto& [measure, truth] : {std::pair{0, mean * kRows}, {1, mean}}) {
        const Estimate found = estimator.At(0, measure);
        const double rounding = 1e-14 * std::abs(truth);
        missed |= !(found.lower - rounding <= truth && truth <= found.upper + rounding);
      }
    }
    misses += missed ? 1 : 0;
  }
  return misses;
}

TEST(Estimator, CoversWhatFewRowsDecide) {
  EXPECT_LE(MissesOnTwoValues(1, 1e5, 100, {0.5}, false), kMostMisses);
  EXPECT_LE(MissesOnTwoValues(1, -1e5, 100, {0.1}, false), kMostMisses);  // the sum is near 0
  EXPECT_LE(MissesOnTwoValues(0, 1, 500, {0.3}, false), kMostMisses);
  EXPECT_LE(MissesOnTwoValues(1e12, 1e12 + 1e4, 500, {1e-3}, false), kMostMisses);
}
TEST(Estimator, ARangeThatHidesTheRareRowsFailsThatTest) {
  EXPECT_GT(MissesOnTwoValues(1, 1e5, 100, {0.5}, true), kMostMisses);
}

TEST(Estimator, AddsUpManyGroupsOfLargeValues) {
  constexpr int32_t kGroups = 300;
  std::vector<int32_t> groups;
  std::vector<double> values;
  std::vector<int64_t> sums(kGroups);
  for (int64_t row = 0; row < 50'001; ++row) {
    groups.push_back(static_cast<int32_t>(row * row % (kGroups + 1) - 1));
    values.push_back(static_cast<double>(1'000'000'000 - row));
    if (groups.back() != kNoGroup) sums[groups.back()] += 1'000'000'000 - row;
  }
  Estimator estimator({{{values.size(), {{}}}}, {Measure::kSum}, kGroups});
  RoundState state = estimator.NewState();
  state.Add({}, {values.size(), groups, {values}});
  estimator.EndRound(state);
  for (int32_t group = 0; group < kGroups; ++group)
    EXPECT_EQ(estimator.At(group, 0).value, sums[group]);
}

TEST(Estimator, EndsExactIfNothingLessWillDo) {
  for (const auto& [relative, confidence] : {std::pair{1e-7, 0.95}, {0, 0.95}, {0.1, 1}}) {
    Host host(100'000);
    host.design.error = {relative};
    host.design.confidence = confidence;
    const Estimator estimator = host.Run();
    EXPECT_TRUE(estimator.is_exact());
    EXPECT_LE(estimator.round(), 3);
    for (int i = 0; i < 6; ++i) {
      const Estimate found = estimator.At(i / 3, i % 3);
      EXPECT_NEAR(found.value / host.Truth(i / 3, i % 3), 1, 1e-11);
      EXPECT_EQ(found.lower, found.upper);
    }
  }
}

TEST(Estimator, ProvesThatAGroupIsEmpty) {
  const Estimator estimator = Host(100'000, 3).Run();
  EXPECT_TRUE(estimator.is_exact());
  EXPECT_EQ(estimator.At(2, 1).value, 0);
  EXPECT_TRUE(std::isnan(estimator.At(2, 2).value));
  EXPECT_TRUE(Estimator({.measures = kMeasures}).budget_met());
}

TEST(Estimator, ReadsAnUnboundedStratumWhole) {
  Host host(400'000);
  host.design.strata[2].ranges[1] = {};
  Estimator estimator(host.design);
  EXPECT_EQ(estimator.sizes()[2], 40'000);
  estimator.Resize({100, 100, 100});
  host.Step(estimator);
  EXPECT_EQ(estimator.At(0, 1).upper, INFINITY);
  while (!estimator.budget_met()) host.Step(estimator);
  EXPECT_EQ(estimator.rows_read()[2], 40'000);
  EXPECT_FALSE(estimator.is_exact());
  EXPECT_NEAR(estimator.At(0, 1).value / host.Truth(0, 1), 1, 0.1);
}

TEST(Estimator, LooserKindsOfBudgetSpareAnEmptyGroupOfATrillionRows) {
  for (const ErrorBudget error : {ErrorBudget{.absolute = 1e10}, {.of_max = 0.01}}) {
    Estimator estimator({{{1'000'000'000'000, {{}}}}, {Measure::kCount}, 2, error});
    while (!estimator.budget_met()) {
      RoundState state = estimator.NewState();
      state.Add({0}, estimator.sizes()[0], std::vector<Sums>{{estimator.sizes()[0]}, {}});
      estimator.EndRound(state);
    }
    EXPECT_LT(RowsRead(estimator), 10'000);
    EXPECT_GT(estimator.At(1, 0).upper, 0);
    EXPECT_NEAR(estimator.At(0, 0).value, 1e12, 1e10);
  }
}

// Two rounds of 1,000 rows, in which row i is in group i % 3 - 1 and has the value i % 10.
std::vector<double> LimitsAfter(const std::function<void(RoundState&)>& feed) {
  Estimator estimator({{{100'000, {{}, {0, 9}, {0, 9}}}}, kMeasures, 2, {0.1}});
  for (int round = 0; round < 2; ++round) {
    estimator.Resize({1000});
    RoundState state = estimator.NewState();
    feed(state);
    estimator.EndRound(state);
  }
  std::vector<double> limits;
  for (int i = 0; i < 6; ++i)
    limits.insert(limits.end(),
                  {estimator.At(i / 3, i % 3).lower, estimator.At(i / 3, i % 3).upper});
  return limits;
}

void AddRows(RoundState& state, int first, int end) {
  std::vector<int32_t> groups;
  std::vector<double> values;
  for (int i = first; i < end; ++i) {
    groups.push_back(i % 3 - 1);
    values.push_back(i % 10 == 4 ? NAN : static_cast<double>(i % 10));
  }
  state.Add({0, static_cast<uint64_t>(first)}, {values.size(), groups, {{}, values, values}});
}

void AddBatches(RoundState& state, const Columns& columns) {
  const auto column = [](size_t period, size_t null, int64_t first) {
    return Generate(1000, [=](size_t i) {
      return i % period == null ? Value()
                                : Value::Integer(first + static_cast<int64_t>(i % period));
    });
  };
  const ArrowSource source{{{"g", "s", column(3, 0, -1)}, {"x", "l", column(10, 4, 0)}}, {300}};
  ArrowArrayStream stream = StreamOf(source);
  const std::unique_ptr<ArrowArrayStream, void (*)(ArrowArrayStream*)> owner(&stream,
                                                                             stream.release);
  Released<ArrowSchema> schema;
  stream.get_schema(&stream, &schema);
  uint64_t first = 0;
  for (Released<ArrowArray> batch;
       stream.get_next(&stream, &batch) == 0 && batch.release != nullptr; batch.Reset()) {
    state.Add({0, first}, schema, batch, columns);
    first += batch.length;
  }
}

TEST(RoundState, EveryWayOfFeedingGivesTheSameLimits) {
  const auto same = ::testing::Pointwise(
      ::testing::DoubleNear(1e-4), LimitsAfter([](RoundState& state) { AddRows(state, 0, 1000); }));
  EXPECT_THAT(LimitsAfter([](RoundState& state) { AddBatches(state, {"g", {"", "x", "x"}}); }),
              same);
  EXPECT_THAT(LimitsAfter([](RoundState& state) {
                std::vector<Sums> sums(9);
                for (size_t i = 0; i < 1000; ++i) {
                  const auto x = static_cast<double>(i % 10);
                  Sums* cells = &sums[i % 3 * 3];
                  ++cells[0].count;
                  if (x == 4) continue;
                  const auto [count, sum, squares, least, greatest] = cells[1];
                  cells[2] = cells[1] = {count + 1, sum + x, squares + x * x, std::min(least, x),
                                         std::max(greatest, x)};
                }
                state.Add({0}, 1000, std::span(sums).subspan(3));
              }),
              same);
  std::vector<std::pair<int, int>> pieces = {{0, 1}, {1, 333}, {333, 1000}};
  do {
    EXPECT_THAT(LimitsAfter([&](RoundState& state) {
                  const RoundState blank = state;
                  for (const auto& [first, end] : pieces) {
                    RoundState worker = blank;
                    AddRows(worker, first, end);
                    state.Merge(RoundState::Deserialize(worker.Serialize()));
                  }
                }),
                same);
  } while (std::ranges::next_permutation(pieces).found);
}

TEST(RoundState, EveryInstructionSetAndNumberOfGroupsGivesTheSameAnswer) {
  constexpr size_t kRows = 20'011;
  std::vector<int32_t> groups;
  std::vector<double> values;
  for (size_t i = 0; i < kRows; ++i) {
    groups.push_back(static_cast<int32_t>(i % 3) - 1);
    values.push_back(i % 11 == 0 ? NAN : 1e6 + std::sin(i));
  }
  const auto mean_among = [&](int32_t declared) {
    // An exact answer would hide the spread, so this is a second round of a sample.
    Estimator estimator(
        {{{100 * kRows, {{1e6 - 1, 1e6 + 1}}}}, {Measure::kMean}, declared, {1e-9}});
    for (int round = 0; round < 2; ++round) {
      estimator.Resize({kRows});
      RoundState state = estimator.NewState();
      state.Add({}, {kRows, groups, {values}});
      estimator.EndRound(state);
    }
    return estimator.At(1, 0);
  };
  const Estimate best = mean_among(4);
  for (const std::string& target : SupportedTargets()) {
    ForceTarget(target);
    EXPECT_EQ(mean_among(4).lower, best.lower) << target;
  }
  ForceTarget(SupportedTargets().front());
  // Five groups are added row by row, and each has a little less of the chance of failure.
  const Estimate scattered = mean_among(5);
  EXPECT_NEAR(scattered.value, best.value, 1e-6);
  EXPECT_NEAR((scattered.upper - scattered.lower) / (best.upper - best.lower), 1.02, 0.02);
  values[4001] = 1e6 + 2;
  EXPECT_THAT(ErrorOf([&] { mean_among(4); }), HasSubstr("the value 1000002"));
  values[4001] = 3;
  EXPECT_THAT(ErrorOf([&] { mean_among(4); }), HasSubstr("the value 3"));
  EXPECT_THAT(ErrorOf([&] { mean_among(5); }), HasSubstr("the value 3"));
}

TEST(RoundState, BytesKeepTheirSizeAndShowDamage) {
  RoundState state = Estimator({.measures = kMeasures, .groups = 2}).NewState();
  AddRows(state, 0, 1);
  const size_t size = state.Serialize().size();
  AddRows(state, 1, 100'000);
  const std::vector<uint8_t> bytes = state.Serialize();
  EXPECT_EQ(bytes.size(), size);
  for (size_t i = 0; i < size; ++i) {
    std::vector<uint8_t> damaged = bytes;
    damaged[i] ^= 4;
    EXPECT_THAT(ErrorOf([&] { RoundState::Deserialize(damaged); }),
                HasSubstr("cannot read the round state"));
    EXPECT_THROW(RoundState::Deserialize(std::span(bytes).first(i)), Error);
  }
  EXPECT_THROW(synopses::Synopsis::Deserialize(bytes), Error);
}

// A first round of two rows, from 0 to 9.
class Refusals : public testing::Test {
 protected:
  Refusals() { estimator_.Resize({2}); }

  std::string End(const std::function<void(RoundState&)>& feed) {
    return ErrorOf([&] {
      RoundState state = estimator_.NewState();
      feed(state);
      estimator_.EndRound(state);
    });
  }
  std::string WithRows(const std::vector<double>& values, const std::vector<int32_t>& groups = {},
                       Place place = {}) {
    return End([&](RoundState& state) { state.Add(place, Rows{values.size(), groups, {values}}); });
  }
  std::string WithSums(Sums sums) {
    return End([&](RoundState& state) { state.Add({}, 2, {&sums, 1}); });
  }

  Design design_{{{100, {{0, 9}}}}, {Measure::kSum}, 1, {0.1}};
  Estimator estimator_{design_};
};

TEST_F(Refusals, WrongRowsLeaveTheRoundOpen) {
  EXPECT_THAT(WithRows({}), HasSubstr("gave 0 rows where 2"));
  EXPECT_THAT(WithRows({1}), HasSubstr("gave 1 rows where 2"));
  EXPECT_THAT(WithRows({1, 2, 3}), HasSubstr("gave 3 rows where 2"));
  EXPECT_THAT(WithRows({1, 2}, {}, {0, 1}), HasSubstr("gave row 2"));
  EXPECT_THAT(WithRows({1, 2}, {}, {0, UINT64_MAX}), HasSubstr("2^53"));
  EXPECT_THAT(WithRows({1, 2}, {0, 1}), HasSubstr("in group 1"));
  EXPECT_THAT(WithRows({1, 2}, {-2, 0}), HasSubstr("in group -2"));
  EXPECT_THAT(WithRows({1, 2}, {0}), HasSubstr("1 group numbers"));
  EXPECT_THAT(WithRows({1, 2}, {}, {1}), HasSubstr("rows of stratum 1"));
  for (const Sums sums : {Sums{2, 10, 82},
                          {2, 20, 200, 1, 9},
                          {2, 10, 100, 1, 9},
                          {2, 10, 10, 1, 9},
                          {2, NAN, 82, 1, 9}})
    EXPECT_THAT(WithSums(sums), HasSubstr("no 2 numbers"));
  EXPECT_THAT(WithSums({3, 3, 3, 1, 1}), HasSubstr("more values than the 2 rows"));
  EXPECT_THROW(estimator_.Resize({0}), Error);
  EXPECT_THROW(estimator_.Resize({101}), Error);
  EXPECT_THROW(estimator_.At(1, 0), Error);
  EXPECT_EQ(WithSums({2, 10, 82, 1, 9}), "no error");
  EXPECT_DOUBLE_EQ(std::round(estimator_.At(0, 0).upper), 10 + 98 * 9);
}

TEST_F(Refusals, AValueOutsideItsRangeEndsTheEstimator) {
  for (const auto& [value, text] : {std::pair{9.5, "9.5"}, {-1, "-1"}, {INFINITY, "inf"}}) {
    const auto refused =
        HasSubstr(std::string("the value ") + text + ", outside its range of 0 to 9");
    (estimator_ = Estimator(design_)).Resize({2});
    EXPECT_THAT(WithRows({1, value}), refused);
    // Drawing again until no such value turns up would hide it.
    EXPECT_THAT(WithRows({1, 2}), refused);
    EXPECT_THAT(ErrorOf([&] { estimator_.At(0, 0); }), refused);
  }
  (estimator_ = Estimator(design_)).Resize({2});
  EXPECT_THAT(WithSums({2, 11, 101, 1, 10}), HasSubstr("the value 10"));
}

TEST_F(Refusals, NoRowCountsTwiceThoughTheCountWouldBeRight) {
  const std::vector<double> one = {1};
  RoundState worker = estimator_.NewState();
  worker.Add({}, {1, {}, {one}});
  RoundState retried = estimator_.NewState();
  retried.Add({}, {1, {}, {one}});
  RoundState all = worker;
  for (const RoundState& again : {worker, retried, RoundState::Deserialize(worker.Serialize())})
    EXPECT_THAT(ErrorOf([&] { all.Merge(again); }), HasSubstr("row 0 of stratum 0 twice"));
  EXPECT_THROW(all.Merge(all), Error);
  EXPECT_THROW(all.Add({}, {1, {}, {one}}), Error);
  all.Add({0, 1}, {1, {}, {one}});
  design_.query = 7;
  EXPECT_THAT(ErrorOf([&] { Estimator(design_).EndRound(all); }), HasSubstr("another query"));
  estimator_.EndRound(all);
  EXPECT_THAT(ErrorOf([&] { estimator_.EndRound(all); }), HasSubstr("round 0 in round 1"));
  EXPECT_THROW(estimator_.NewState().Merge(all), Error);
}

TEST(Estimator, RefusesWrongDesignsAndColumns) {
  const auto error_of = [](const Design& design) { return ErrorOf([&] { Estimator{design}; }); };
  EXPECT_THAT(error_of({}), HasSubstr("at least one"));
  EXPECT_THAT(error_of({{{1, {}}}, {Measure::kSum}}), HasSubstr("has 0 ranges"));
  EXPECT_THAT(error_of({{{1, {{2, 1}}}}, {Measure::kSum}}), HasSubstr("from 2 to 1"));
  EXPECT_THAT(error_of({{}, {Measure::kSum}, 1, {-1}}), HasSubstr("budget is -1"));
  EXPECT_THAT(error_of({{}, {Measure::kSum}, 1, {}, 95}), HasSubstr("confidence is 95"));
  RoundState state = Estimator({.measures = kMeasures, .groups = 2}).NewState();
  EXPECT_THAT(ErrorOf([&] { AddBatches(state, {"x", {"", "x", "x"}}); }), HasSubstr("it holds 2"));
  EXPECT_THAT(ErrorOf([&] { AddBatches(state, {"g", {"", "x", "y"}}); }), HasSubstr("\"y\""));
  EXPECT_THAT(ErrorOf([&] { AddBatches(state, {"g", {"x"}}); }), HasSubstr("3 measures"));
}

}  // namespace
}  // namespace circa::estimator
