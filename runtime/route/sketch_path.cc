// Reads all rows, but keeps only the smallest hashes of the values that distinct counts count.
#include "runtime/aggregate/aggregator.h"
#include "runtime/route/path.h"

namespace circa {
namespace {

// Bounds that may miss the budget are worth a try only at this share of the exact scan's price.
constexpr double kAffordableMiss = 0.18;

class SketchPath : public Path {
 public:
  explicit SketchPath(Run& run) : run_(run) {}

  Forecast Predict() override {
    const AggregatePlan* plan = run_.plan.aggregation();
    if (plan == nullptr || plan->measures.exact.distincts.empty())
      return {"the query has no distinct count"};
    if (plan->scanned.empty()) return {"no row has to be read"};
    if (!run_.budget.error && !run_.is_limited() && !run_.settings.is_forced &&
        std::ranges::none_of(plan->query.aggregates, &Aggregate::is_approximate))
      return {"the answer has to be exact"};
    if (run_.budget.confidence >= 1) return {"CONFIDENCE 100% needs sure bounds"};
    if (has_run_) return {"its bounds turned out too wide"};
    const SketchPlan& sketch = run_.plan.sketch();
    if (!sketch.obstacle().empty()) return {sketch.obstacle()};

    const AggregateWork& work = run_.plan.work();
    const auto price = [&](const RowWork& rates) {
      return run_.PriceOf(rates.Predict(1, work.density()));
    };
    if (!sketch.is_sure() && !run_.is_limited() && !run_.settings.is_forced &&
        price(sketch.rates()) > kAffordableMiss * price(work.exact()))
      return {"its bounds may not settle the result, and would save too little"};
    const auto rows = static_cast<double>(plan->scanned_rows);
    const double groups = work.GroupsAmong(rows * work.density());
    // Filling and merging the sketches must be a small part, even if they end up dropping nothing.
    constexpr double kRowsPerHash = 64;
    if (!run_.settings.is_forced &&
        rows * work.density() < kRowsPerHash * groups * static_cast<double>(sketch.largest_size()))
      return {"there are too few rows for a sketch to pay"};
    job_ = {.rates = &sketch.rates(),
            .rows = rows,
            .density = work.density(),
            .stripes = StripesFor(*plan, plan->scanned_rows, SIZE_MAX),
            .upkeep = work.Upkeep(rows),
            .merging = work.Merging(rows, groups),
            .finishing = work.Shaping(groups),
            .is_race = true};
    Forecast forecast = run_.Foresee(job_);
    forecast.error = sketch.error();
    forecast.meets_target = HasTarget();
    return forecast;
  }

  std::optional<Answer> Advance() override {
    has_run_ = true;
    std::optional<Answer> answer;
    run_.Perform(job_, [&] { answer = run_.plan.sketch().Run(run_.settings.seed); });
    if (answer && (!HasTarget() || run_.settings.is_forced)) answer->info.is_final = true;
    return answer;
  }

 private:
  bool HasTarget() const { return run_.budget.error || !run_.is_limited(); }

  Run& run_;
  Job job_;
  bool has_run_ = false;
};

}  // namespace

std::unique_ptr<Path> MakeSketchPath(Run& run) { return std::make_unique<SketchPath>(run); }

}  // namespace circa
