// What the estimator makes of input that is sound in itself, and yet could mislead it.
#include <gtest/gtest.h>

#include <random>
#include <span>
#include <vector>

#include "circa/estimator.h"

namespace circa::estimator {
namespace {

// Adding the same two squares again and again rounds the same way each time, which hides the
// spread.
TEST(Estimator, RoundedSumsClaimNoMoreThanTheirRows) {
  std::mt19937_64 random(3);
  for (int run = 0; run < 30; ++run) {
    const double low = 1.7e9 + static_cast<double>(random() % 10'000'000);
    std::vector<double> values(400'000);
    Sums sums{.count = values.size(), .least = low, .greatest = low + 10'000};
    for (double& value : values) {
      value = low + 10'000 * static_cast<double>(random() & 1);
      sums.sum += value;
      sums.squares += value * value;
    }
    const auto width = [&](bool as_sums) {
      Estimator estimator({.strata = {{uint64_t{1} << 50, {{low, low + 10'000}}}},
                           .measures = {Measure::kMean},
                           .error = {.absolute = 30}});
      RoundState state = estimator.NewState();
      const size_t pilot = estimator.sizes()[0];
      state.Add({0}, {.count = pilot, .values = {std::span(values).first(pilot)}});
      estimator.EndRound(state);
      estimator.Resize({values.size()});
      state = estimator.NewState();
      as_sums ? state.Add({0}, values.size(), {&sums, 1})
              : state.Add({0}, {.count = values.size(), .values = {values}});
      estimator.EndRound(state);
      return estimator.At(0, 0).upper - estimator.At(0, 0).lower;
    };
    EXPECT_NEAR(width(true) / width(false), 1, 1e-3);
  }
}

TEST(Estimator, RefusesAStateOfOtherStrata) {
  const auto of = [](Stratum stratum) {
    return Estimator({.strata = {std::move(stratum)}, .measures = {Measure::kSum}}).NewState();
  };
  RoundState state = of({100, {{0, 1}}});
  state.Merge(of({100, {{0, 1}}}));
  EXPECT_THROW(state.Merge(of({101, {{0, 1}}})), Error);
  EXPECT_THROW(state.Merge(of({100, {{0, 2}}})), Error);
}

}  // namespace
}  // namespace circa::estimator
