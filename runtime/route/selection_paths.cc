// The ways to answer a plain selection.
#include <algorithm>

#include "runtime/find_rows.h"
#include "runtime/route/path.h"

namespace circa {
namespace {

Job JobFor(const QueryPlan& plan, double rows) {
  const SelectionWork& work = plan.selection_work();
  Job job{&work.rates, rows, work.outlook.density,
          plan.selection()->program.StripesFor(static_cast<uint64_t>(rows))};
  job.upkeep[Step::kRound] = job.upkeep[Step::kWake] = 1;
  job.upkeep.Add(work.start,
                 std::min(rows / kTileRows, static_cast<double>(std::min<size_t>(job.stripes, 4))));
  // The rows of a run are put in order by one thread, but several decode them.
  if (plan.query().order.empty() && !plan.query().limit)
    job.stripes =
        std::max(static_cast<size_t>(rows) / kSegmentRows + 1, std::min<size_t>(job.stripes, 2));
  return job;
}

class ExactSelection : public Path {
 public:
  explicit ExactSelection(Run& run) : run_(run) {}

  Forecast Predict() override {
    if (run_.is_limited() && !run_.settings.is_forced)
      return {"under a limit, the leading rows are all rows if those fit"};
    const SelectionWork& work = run_.plan.selection_work();
    job_ = JobFor(run_.plan, work.rows_needed);
    Forecast forecast = run_.Foresee(job_);
    if (run_.most_rows() < kInfinity) forecast.rows = work.outlook.rows;
    forecast.error = 0;
    forecast.meets_target = true;
    return forecast;
  }

  std::optional<Answer> Advance() override {
    RowFinder finder(*run_.plan.selection());
    Answer answer;
    run_.Perform(job_, [&] { answer = SelectRows(*run_.plan.selection(), finder, kInfinity); });
    return answer;
  }

 private:
  Run& run_;
  Job job_;
};

// Runs a selection on as many of the first stored rows as fit. Under a clock a short run comes
// first, which finds the pace and is the answer if a longer one is cut short.
class LeadingRows : public Path {
 public:
  explicit LeadingRows(Run& run) : run_(run) {}

  Forecast Predict() override {
    if (run_.plan.selection() == nullptr) return {"the query aggregates"};
    if (!run_.is_limited() && !run_.settings.is_forced) return {"the answer has to be exact"};
    if (!finder_) finder_.emplace(*run_.plan.selection());
    const double left = run_.plan.selection_work().outlook.rows - finder_->kept();
    const double least = std::min<double>(left, 2 * kBlockRows);
    const auto most_with = [&](double share) {
      const Allowance room = run_.Left().Share(share, share, 1);
      return MostThatFit(std::min(left, room.rows), [&](double rows) {
        return Fits(run_.Foresee(JobFor(run_.plan, rows)), room);
      });
    };
    double rows = runs_ == 0 && !run_.settings.explains ? most_with(0.12) : 0;
    // A run that carries on from the last can afford a step between the short one and the long.
    if (runs_ == 1 && finder_->kept() > 0) rows = most_with(0.35);
    if (rows < least) rows = most_with(0.8);
    const bool gains = rows >= kBlockRows && finder_->kept() + rows > 1.05 * reach_;
    if (rows < left && !gains) return {"no more rows fit the budget"};
    job_ = JobFor(run_.plan, rows);
    Forecast forecast = run_.Foresee(job_);
    forecast.meets_target = rows == left;
    if (forecast.meets_target) forecast.error = 0;
    return forecast;
  }

  std::optional<Answer> Advance() override {
    ++runs_;
    reach_ = finder_->kept() + job_.rows;
    Answer answer;
    run_.Perform(job_, [&] { answer = SelectRows(*run_.plan.selection(), *finder_, reach_); });
    return answer;
  }

 private:
  Run& run_;
  std::optional<RowFinder> finder_;
  Job job_;
  int runs_ = 0;
  double reach_ = 0;
};

}  // namespace

std::unique_ptr<Path> MakeExactSelection(Run& run) { return std::make_unique<ExactSelection>(run); }
std::unique_ptr<Path> MakeLeadingRowsPath(Run& run) { return std::make_unique<LeadingRows>(run); }

}  // namespace circa
