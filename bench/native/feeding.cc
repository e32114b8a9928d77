#include "bench/native/feeding.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "circa/estimator.h"

namespace circa::bench {
namespace {

constexpr size_t kBatchRows = 4096;

std::vector<double> PlainSums(const Orders& orders, int groups) {
  if (groups == 1) {
    double sum = 0;
    for (const double weight : orders.weight) sum += weight;
    return {sum};
  }
  std::vector<double> sums(groups);
  for (size_t row = 0; row < orders.size(); ++row) sums[orders.region[row]] += orders.weight[row];
  return sums;
}

}  // namespace

void TimeFeeding(benchmark::State& state, const Orders& orders, int groups) {
  using estimator::Measure;
  const std::vector<double> sums = PlainSums(orders, groups);
  const auto [least, greatest] = std::ranges::minmax(orders.weight);
  const estimator::Design design{{{orders.size(), {{least, greatest}, {least, greatest}}}},
                                 {Measure::kSum, Measure::kMean},
                                 groups};
  for ([[maybe_unused]] auto iteration : state) {
    estimator::Estimator estimator(design);
    estimator::RoundState round = estimator.NewState();
    for (size_t first = 0; first < orders.size(); first += kBatchRows) {
      const size_t count = std::min(kBatchRows, orders.size() - first);
      const auto weights = std::span(orders.weight).subspan(first, count);
      round.Add({0, first}, {count,
                             std::span(orders.region).subspan(first, groups > 1 ? count : 0),
                             {weights, weights}});
    }
    estimator.EndRound(round);
    for (int group = 0; group < groups; ++group) {
      if (std::abs(estimator.At(group, 0).value - sums[group]) <= 1e-9 * sums[group]) continue;
      state.SkipWithError("wrong sums");
      return;
    }
  }
  state.counters["rows"] = static_cast<double>(orders.size());
}

void TimePlainSums(benchmark::State& state, const Orders& orders, int groups) {
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(PlainSums(orders, groups));
  state.counters["rows"] = static_cast<double>(orders.size());
}

}  // namespace circa::bench
