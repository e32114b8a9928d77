// Scans all that is left to read.
#include <algorithm>

#include "runtime/aggregate/exact_answer.h"
#include "runtime/aggregate/table_scan.h"
#include "runtime/route/path.h"

namespace circa {
namespace {

class ExactAggregation : public Path {
 public:
  ExactAggregation(Run& run, TableCopy& source)
      : run_(run), source_(source), plan_(*source.plan().aggregation()) {}

  Forecast Predict() override {
    const AggregateWork& work = source_.plan().work();
    const auto all = static_cast<double>(plan_.scanned_rows);
    // A scan of unknown groups may seem on course until its last row, and then leave no answer.
    constexpr double kFewRows = 1 << 19;
    const bool is_blind =
        (run_.budget.seconds || run_.budget.joules) && !HasSample() && !run_.settings.is_forced;
    if (is_blind && all > kFewRows && work.MayHaveManyGroups())
      return {"a sample has to count its groups first"};
    double groups = work.GroupsAmong(all * work.density());
    if (HasSample() && work.MayHaveManyGroups() && run_.uses_clock()) {
      const SampleReader& reader = source_.sampler->reader();
      const double most =
          std::min(all, plan_.grouping.is_packed ? static_cast<double>(plan_.grouping.ids) : all);
      groups =
          GroupsSeen(std::clamp(reader.ImpliedGroups(), 1.0, most), all * reader.first_density());
    }
    const double rows = HasSample() ? source_.sampler->reader().RowsToFinish() : all;
    job_ = {.rates = &work.exact(),
            .rows = rows,
            .density = work.density(),
            .stripes = StripesFor(plan_, static_cast<uint64_t>(rows), SIZE_MAX),
            .upkeep = work.Upkeep(rows),
            .merging = work.Merging(rows, groups),
            .finishing = work.Shaping(groups),
            .is_race = true};
    Forecast forecast = run_.Foresee(job_);
    forecast.error = 0;
    forecast.meets_target = true;
    return forecast;
  }

  std::optional<Answer> Advance() override {
    Answer answer;
    run_.Perform(job_, [&] {
      ScanCost cost;
      const Partial all = HasSample() ? source_.sampler->reader().Finish()
                                      : AggregateTable(plan_, nullptr, cost).passed;
      const std::vector<uint32_t> groups = ResultGroups(plan_, all);
      run_.Spend(source_.plan().work().Shaping(static_cast<double>(groups.size())));
      answer = ExactAnswer(plan_, all, groups, run_.settings.with_intervals);
    });
    answer.info.rows_read = plan_.scanned_rows;
    return answer;
  }

 private:
  bool HasSample() const { return source_.sampler && source_.sampler->reader().rounds() > 0; }

  Run& run_;
  TableCopy& source_;
  const AggregatePlan& plan_;
  Job job_;
};

}  // namespace

std::unique_ptr<Path> MakeExactPath(Run& run) {
  if (run.plan.selection() != nullptr) return MakeExactSelection(run);
  return MakeExactAggregation(run, run.precise);
}

std::unique_ptr<Path> MakeExactAggregation(Run& run, TableCopy& source) {
  return std::make_unique<ExactAggregation>(run, source);
}

}  // namespace circa
