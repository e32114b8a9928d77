// The bootstrap of a caller's own aggregate.
#include <fmt/format.h>

#include <algorithm>

#include "base/interrupt.h"
#include "circa/database.h"
#include "runtime/engine.h"
#include "runtime/route/meter.h"
#include "runtime/row_sample.h"
#include "runtime/scan/stripes.h"
#include "stats/critical_value.h"
#include "stats/resampler.h"

namespace circa {
namespace {

void CheckArguments(const RowStatistic& statistic, const BootstrapOptions& options) {
  CheckConfidence(options.confidence);
  if (!statistic) throw Error("cannot bootstrap an empty function: give one of WeightedRows");
  if (options.rows < 2) {
    throw Error(fmt::format("cannot bootstrap from {} rows: draw at least 2", options.rows));
  }
  if (options.replicates < 100 || options.replicates > 1'000'000) {
    throw Error(fmt::format("cannot use {} replicates: give 100 to 1000000", options.replicates));
  }
}

void CheckSelection(const BoundQuery& query) {
  if (query.is_aggregation || !query.order.empty() || query.limit || query.offset > 0 ||
      query.has_budget) {
    throw Error(
        "cannot bootstrap a query with aggregates, ORDER BY, LIMIT, OFFSET or a budget: give just "
        "SELECT, FROM and WHERE");
  }
  for (const OutputColumn& output : query.outputs) {
    const Type type = output.expression->type;
    if (IsNumber(type) || type.id == TypeId::kBoolean) continue;
    throw Error(
        fmt::format("cannot bootstrap column \"{}\": it holds {}. Select numbers or booleans",
                    output.name, type.Name()));
  }
}

BootstrapResult Resample(const RowSample& sample, const RowStatistic& statistic,
                         const BootstrapOptions& options) {
  const size_t used = sample.columns[0].size();
  const bool is_whole = sample.rows == sample.population;
  if (used < (is_whole ? 1 : 2)) {
    throw Error(
        fmt::format("cannot bootstrap: {} of the {} rows read pass the filter without a NULL. {}",
                    used, sample.rows, is_whole ? "Loosen the filter" : "Draw more rows"));
  }
  const std::vector even(used,
                         static_cast<double>(sample.population) / static_cast<double>(sample.rows));
  const double estimate = statistic({sample.columns, even});
  if (is_whole) return {estimate, estimate, estimate, Guarantee::kExact, sample.rows, used};

  Resampler resampler(options.seed);
  const std::vector<uint64_t> hits =
      resampler.AddStratum(sample.population, sample.rows, used, Resampler::kMostBatches);
  std::vector<double> replicates(options.replicates);
  constexpr size_t kTasks = 64;
  ForEachInParallel(kTasks, [&](size_t task) {
    std::vector<double> of_batches;
    std::vector<double> weights(used);
    for (size_t i = task; i < replicates.size(); i += kTasks) {
      Checkpoint();
      resampler.Weigh(i, of_batches);
      auto next = weights.begin();
      for (size_t batch = 0; batch < hits.size(); ++batch)
        next = std::fill_n(next, hits[batch], of_batches[batch]);
      replicates[i] = statistic({sample.columns, weights});
    }
  });
  const Bounds limits = PercentileInterval(std::move(replicates), estimate, 1 - options.confidence);
  return {estimate, limits.lo, limits.hi, Guarantee::kAsymptotic, sample.rows, used};
}

}  // namespace

BootstrapResult Database::Bootstrap(std::string_view select, const RowStatistic& statistic,
                                    const BootstrapOptions& options) const try {
  CheckArguments(statistic, options);
  Meter meter(options.cancel);
  const WatchScope scope(&meter);
  const Engine::ParsedPtr parsed = engine_->Parse(select);
  if (parsed->statement.kind != StatementKind::kSelect ||
      parsed->statement.explain != Explain::kNo) {
    throw Error("cannot bootstrap this statement: give a SELECT");
  }
  const auto compiled = engine_->Plan(*parsed, options.parameters);
  const QueryPlan* plan = &compiled->OnlyScan("bootstrap");
  CheckSelection(plan->query());
  BootstrapResult result;
  engine_->workers().Run(engine_->workers().count(), [&] {
    result =
        Resample(SampleRows(*plan->selection(), options.rows, options.seed), statistic, options);
  });
  return result;
} catch (const Interrupted&) {
  throw Cancelled();
}

}  // namespace circa
