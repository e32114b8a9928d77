// A small engine with its own data, optimiser and scheduler. It estimates from its own partitions,
// picks a query by its predicted cost, and runs two queries in turns on one thread.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "circa/database.h"
#include "circa/embedding.h"
#include "circa/estimator.h"
#include "readings.h"

namespace {

namespace estimator = circa::estimator;

// The engine's storage. Its rows are shuffled, so the next ones are a uniform sample of the unread.
using Partition = std::vector<double>;

std::vector<Partition> MakePartitions() {
  std::mt19937_64 random(1);
  std::vector<Partition> partitions;
  for (const double scale : {2.0, 5.0, 11.0}) {
    Partition& rows = partitions.emplace_back(400'000);
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] = scale * (2 + std::sin(static_cast<double>(i)));
    std::ranges::shuffle(rows, random);
  }
  return partitions;
}

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "expected that %s\n", what);
  std::exit(1);
}

// This could run in another process: only bytes come and go.
std::vector<uint8_t> Work(std::span<const uint8_t> blank, size_t stratum,
                          std::span<const double> drawn) {
  auto state = estimator::RoundState::Deserialize(blank);
  state.Add({stratum}, {.count = drawn.size(), .values = {drawn}});
  return state.Serialize();
}

estimator::Estimate EstimateMean(const std::vector<Partition>& partitions) {
  estimator::Design design{
      .measures = {estimator::Measure::kMean}, .error = {.relative = 0.01}, .confidence = 0.999};
  for (const Partition& rows : partitions) {
    const auto [least, greatest] = std::ranges::minmax(rows);  // a real engine has zone maps
    design.strata.push_back({rows.size(), {{least, greatest}}});
  }
  estimator::Estimator mean(design);
  while (!mean.budget_met()) {
    estimator::RoundState round = mean.NewState();
    const std::vector<uint8_t> blank = round.Serialize();
    for (size_t i = 0; i < partitions.size(); ++i) {
      const auto drawn = std::span(partitions[i]).subspan(mean.rows_read()[i], mean.sizes()[i]);
      round.Merge(estimator::RoundState::Deserialize(Work(blank, i, drawn)));
    }
    mean.EndRound(round);
    std::printf("round %u: the mean is from %.3f to %.3f\n", mean.round(), mean.At(0, 0).lower,
                mean.At(0, 0).upper);
  }
  Require(!mean.is_exact(), "a sample is enough");
  return mean.At(0, 0);
}

double PredictedSeconds(const circa::Statement& statement) {
  double seconds = 0;
  for (const circa::PlanEstimate& plan : statement.Plans()) {
    if (!plan.is_chosen) continue;
    std::printf("%s: %.0f rows in %.3g s, %s\n", plan.plan.c_str(), plan.predicted->rows,
                plan.predicted->seconds,
                std::string(circa::GuaranteeName(plan.predicted->guarantee)).c_str());
    seconds += plan.predicted->seconds;
  }
  return seconds;
}

// Gives each query a turn of 0.1 ms until all have ended. The results are in the order of ending.
std::vector<circa::Result> RunInTurns(const std::vector<circa::Statement>& statements) {
  std::deque<circa::SteppedQuery> ready;
  for (const circa::Statement& statement : statements) ready.push_back(statement.Start());
  std::vector<circa::Result> results;
  for (int turn = 1; !ready.empty(); ++turn, ready.pop_front()) {
    if (const auto result = ready.front().Step(100e-6)) {
      std::printf("turn %d: %s gives %s\n", turn, result->info().plan.c_str(),
                  result->TextAt(0, 0).c_str());
      results.push_back(*result);
    } else {
      ready.push_back(std::move(ready.front()));
    }
  }
  return results;
}

}  // namespace

int main() {
  const std::vector<Partition> partitions = MakePartitions();
  std::vector<double> all;
  for (const Partition& rows : partitions) all.insert(all.end(), rows.begin(), rows.end());
  const auto count = static_cast<double>(all.size());

  const estimator::Estimate mean = EstimateMean(partitions);
  const double true_mean = std::reduce(all.begin(), all.end()) / count;
  Require(mean.lower <= true_mean && true_mean <= mean.upper, "the interval holds the mean");

  circa::Database database({.threads = 1});
  Readings readings(all);
  ArrowArrayStream stream = readings.Stream();
  database.Load("readings", &stream);
  const std::string sql = "SELECT avg(celsius * celsius) FROM readings";
  const circa::Statement exact = database.Prepare(sql);
  const circa::Statement bounded = database.Prepare(sql + " ERROR WITHIN 5% CONFIDENCE 99.9%");
  Require(PredictedSeconds(bounded) < PredictedSeconds(exact), "a budget is predicted to pay");

  const double truth = std::inner_product(all.begin(), all.end(), all.begin(), 0.0) / count;
  for (const circa::Result& result : RunInTurns({exact, bounded})) {
    const double error = result.info().guarantee == circa::Guarantee::kExact ? 1e-9 : 0.05;
    Require(std::abs(result.At(0, 0).ToDouble() / truth - 1) <= error,
            "each answer keeps its promise");
  }
}
