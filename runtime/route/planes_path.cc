// Reads all rows at a reduced precision: without their low planes, or with those on a device.
#include <algorithm>

#include "runtime/aggregate/aggregator.h"
#include "runtime/route/path.h"

namespace circa {
namespace {

// A precision is worth the risk of a miss only if it costs less than this share of the exact scan.
constexpr double kAffordable = 0.85;
// Before the precisions are worked out, none is expected to cost less than this share.
constexpr double kBestCase = 0.12;

class PlanesPath : public Path {
 public:
  PlanesPath(Run& run, TableCopy& source, bool is_narrow)
      : run_(run), source_(source), is_narrow_(is_narrow) {}

  Forecast Predict() override {
    if (const auto obstacle = Obstacle(); !obstacle.empty()) return {obstacle};
    if (precisions_ == nullptr) {
      const RowWork& exact = source_.plan().work().exact();
      Job job = JobAt(exact);
      job.rows *= kBestCase;
      job.is_best_case = true;
      return Hopeful(job);
    }
    if (!level_ && !NextLevel(0))
      return {is_narrow_ ? "no sum of doubles gains from 32-bit lanes"
                         : "no column has enough planes to spare"};
    if (!level_) return Hopeful(JobAt(precisions_->rates[*NextLevel(0)]));
    Forecast forecast = run_.Foresee(JobAt(precisions_->rates[*level_]));
    forecast.error = trial_.error;
    forecast.meets_target = trial_.meets_budget || !run_.is_limited();
    forecast.reports = InTurn();
    forecast.hope = std::min(forecast.hope, 0.85);
    return forecast;
  }

  std::optional<Answer> Advance() override {
    if (precisions_ == nullptr) {
      run_.Perform({.is_small = true}, [&] { precisions_ = &source_.plan().precisions(false); });
      if (!source_.refiner) source_.refiner.emplace(precisions_->plan, InTurn());
      if (InTurn()) level_ = NextLevel(0);
      return std::nullopt;
    }
    if (level_) return Read();
    TryLevels();
    return std::nullopt;
  }

 private:
  const AggregatePlan& plan() const { return *source_.plan().aggregation(); }
  // A stream of sure bounds reads each precision.
  bool InTurn() const {
    return run_.shows_rounds() && (run_.budget.confidence >= 1 || run_.settings.is_forced);
  }

  std::string_view Obstacle() {
    constexpr uint64_t kFewestRows = 1 << 18;
    if (!obstacle_.empty()) return obstacle_;
    if (const auto obstacle = ObstacleToBounds(run_, source_); !obstacle.empty()) return obstacle;
    if (!plan().measures.exact.distincts.empty()) return kNeedsAllPlanes;
    if (!Judge::CanJudge(plan().query) && !source_.is_approximate())
      return "bounds cannot settle these outputs or this order";
    if (run_.budget.method != Method::kDefault) return "METHOD asks for a sample";
    if (level_ && *level_ < source_.refiner->levels_read()) {
      // A second miss would cost more than the exact answer.
      level_ = InTurn() || run_.settings.is_forced ? NextLevel(*level_) : std::nullopt;
      if (!level_) return obstacle_ = "its bounds turned out too wide";
    }
    if (run_.settings.is_forced || InTurn() || source_.is_approximate()) return {};
    if (source_.refiner && source_.refiner->levels_read() > 0)
      return "a precision has been read in vain";
    return plan().scanned_rows < kFewestRows ? "there are too few rows for bounds to pay" : "";
  }

  Job JobAt(const RowWork& rates) const {
    const AggregateWork& work = source_.plan().work();
    const auto rows = static_cast<double>(plan().scanned_rows);
    Job job{&rates, rows, work.density(), StripesFor(plan(), plan().scanned_rows, SIZE_MAX),
            work.Upkeep(rows)};
    const double groups = trial_.error < kInfinity ? work.GroupsAmong(rows * work.density()) : 1;
    job.merging = work.Merging(rows, groups);
    job.merging[Step::kBound] =
        std::min(groups, rows / 4096) * 20 * static_cast<double>(plan().query.outputs.size());
    job.is_race = true;
    return job;
  }

  Forecast Hopeful(const Job& job) const {
    Forecast forecast = run_.Foresee(job);
    forecast.rows = static_cast<double>(plan().scanned_rows);
    forecast.error = 0;
    forecast.meets_target = run_.budget.error || !run_.is_limited();
    forecast.is_tentative = true;
    forecast.reports = InTurn();
    forecast.hope = std::min(forecast.hope, 0.85);
    return forecast;
  }

  // The coarsest precision of its kind, from that one on, that is not read yet and is worth
  // reading.
  std::optional<size_t> NextLevel(size_t from) const {
    const std::vector<PrecisionLevel>& levels = precisions_->plan.levels;
    const AggregateWork& work = source_.plan().work();
    const auto price = [&](const RowWork& rates) {
      return run_.PriceOf(rates.Predict(1, work.density()));
    };
    for (size_t i = from; i < levels.size(); ++i) {
      // What is saved in simulated memory is for the router to weigh.
      const bool pays = run_.settings.is_forced || InTurn() || work.exact().storage ||
                        price(precisions_->rates[i]) < kAffordable * price(work.exact());
      if (levels[i].is_narrow == is_narrow_ && i >= source_.refiner->levels_read() && pays)
        return i;
    }
    return std::nullopt;
  }

  void Try(size_t level, uint64_t rows) {
    const AggregateWork& work = source_.plan().work();
    Job job{&precisions_->rates[level], static_cast<double>(rows), work.density(),
            StripesFor(plan(), rows, SIZE_MAX), work.Upkeep(static_cast<double>(rows))};
    job.is_small = true;
    run_.Perform(job,
                 [&] { trial_ = source_.refiner->Try(precisions_->plan.levels[level], rows); });
  }

  // Finds the coarsest precision that meets the error budget, or else the finest that fits.
  void TryLevels() {
    for (auto level = NextLevel(0); level && !trial_.meets_budget; level = NextLevel(*level + 1)) {
      const RowWork& rates = precisions_->rates[*level];
      if (level_ && !Fits(Hopeful(JobAt(rates)), run_.Left())) break;
      Try(*level, std::clamp<uint64_t>(plan().scanned_rows / 512, 2048, 32768));
      if (trial_.is_close) Try(*level, plan().scanned_rows / 48);
      level_ = level;
      if (trial_.has_too_many_groups && !run_.settings.is_forced) {
        obstacle_ = "bounding so many groups would cost more than it saves";
        return;
      }
    }
    if (!trial_.meets_budget && !run_.is_limited() && !run_.settings.is_forced)
      obstacle_ = source_.is_approximate() ? "its errors would exceed the budget"
                                           : "the error budget needs nearly all planes";
  }

  std::optional<Answer> Read() {
    std::optional<Answer> answer;
    run_.Perform(JobAt(precisions_->rates[*level_]),
                 [&] { answer = source_.refiner->Read(precisions_->plan.levels[*level_]); });
    if (!answer && source_.is_approximate()) obstacle_ = kFailsOnDamage;
    const bool is_best = run_.is_limited() && !trial_.meets_budget;
    if (answer && is_best) answer->info.is_final = true;
    return answer;
  }

  Run& run_;
  TableCopy& source_;
  bool is_narrow_;
  std::string_view obstacle_;
  const Precisions* precisions_ = nullptr;
  std::optional<size_t> level_;  // to read next
  Refiner::Trial trial_;
};

}  // namespace

std::unique_ptr<Path> MakePlanesPath(Run& run, TableCopy& source, bool is_narrow) {
  return std::make_unique<PlanesPath>(run, source, is_narrow);
}

}  // namespace circa
