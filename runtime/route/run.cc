#include "runtime/route/run.h"

#include <algorithm>
#include <cmath>

#include "planner/row_limit.h"
#include "runtime/route/reference_threads.h"

namespace circa {
namespace {

// The energy counters tick about once a millisecond.
constexpr double kShortestMeasured = 5e-3;

double RowsToScan(const QueryPlan& plan) {
  return plan.aggregation() != nullptr ? static_cast<double>(plan.aggregation()->scanned_rows)
                                       : plan.selection_work().outlook.rows;
}

int ThreadsFor(const Job& job, int most) {
  return static_cast<int>(std::min<size_t>(job.stripes, most));
}

}  // namespace

Run::Run(const QueryPlan& query_plan, const RunSettings& run_settings, Meter& meter,
         const Machine& machine)
    : plan(query_plan),
      budget(plan.query().budget),
      settings(run_settings),
      meter_(meter),
      workers_(machine.workers),
      counters_(machine.counters),
      fixed_(Speeds(), machine.profile),
      current_(machine.speeds, machine.profile),
      objective_(budget.joules && !budget.seconds ? Objective::kEnergy : budget.objective),
      pacer_(fixed_, current_, uses_clock() ? plan.experience().Recall() : std::vector<Pace>()) {
  const double rows = RowLimit(budget, plan.table().rows);
  // The statistics of the precise copy may spare rows that the approximate one has to read.
  if (rows < RowsToScan(plan) ||
      (settings.is_forced && rows < kInfinity && plan.has_twin() && rows < RowsToScan(plan.twin())))
    most_rows_ = rows;
  if (!settings.explains)
    meter.SetLimits(budget.seconds.value_or(kInfinity), budget.joules.value_or(kInfinity));
}

std::string_view Run::ObstacleToCopies() const {
  const uint64_t all = plan.table().rows;
  return most_rows_ == kInfinity && RowLimit(budget, all) < static_cast<double>(all)
             ? "the limit on rows covers the exact scan, but may not cover this too"
             : "";
}

Allowance Run::Left() const {
  constexpr double kReturning = 20e-6;
  Allowance left{budget.seconds.value_or(kInfinity), budget.joules.value_or(kInfinity), most_rows_};
  for (const StepRecord& step : steps_) {
    left = {std::max(left.seconds - step.modelled.seconds, 0.0),
            std::max(left.joules - step.modelled.joules, 0.0),
            std::max(left.rows - step.rows, 0.0)};
  }
  if (settings.explains) return left;
  return {std::max(meter_.SecondsLeft() - kReturning, 0.0), meter_.JoulesLeft(), left.rows};
}

bool Run::Relax() {
  constexpr double kWorthTrying = 100e-6;
  const double left = Left().seconds;
  return budget.seconds && left > std::max(0.3 * *budget.seconds, kWorthTrying) && pacer_.Relax();
}

double Run::PriceOf(const Work& work) const {
  return (uses_clock() ? current_ : fixed_).On(work, kReferenceThreads).Of(objective_);
}

Forecast Run::Foresee(const Job& job) const {
  Forecast forecast{.work = job.Scanning(job.rows).Add(job.AfterScan()), .rows = job.rows};
  const int threads = ThreadsFor(job, workers_.count());
  if (job.rates != nullptr && job.rates->storage && !job.is_best_case) {
    forecast.simulated = job.rates->storage->Of(job.rows);
    forecast.price = forecast.simulated->Of(objective_);
  }
  if (!uses_clock()) {
    forecast.cost = current_.Cheapest(forecast.work, threads, objective_);
    forecast.price += fixed_.Cheapest(forecast.work, ThreadsFor(job, kReferenceThreads), objective_)
                          .Of(objective_);
    return forecast;
  }
  forecast.cost = current_.Cheapest(forecast.work, threads, objective_, Left(),
                                    pacer_.SecondsFactor(turn_, job, threads));
  if (job.rates != nullptr && !job.is_small) forecast.cost.joules *= pacer_.JoulesFactor(turn_);
  if (job.is_race) {
    forecast.hope = pacer_.Recalled(turn_).is_confirmed ? 1.05 : 2.2;
  }
  forecast.price += forecast.cost.Of(objective_);
  return forecast;
}

void Run::Spend(const Work& work) {
  meter_.Spend(current_.On(work, threads_).joules);
  spent_.Add(work);
}

void Run::Perform(const Job& job, const std::function<void()>& work) {
  const Cost expected = Foresee(job).cost;
  threads_ = expected.threads;
  Meter::Prices prices;
  if (job.rates != nullptr) {
    const auto joules = [&](const ScanCost& one) {
      return current_.On(job.rates->Of(one), threads_).joules;
    };
    prices = {joules({.rows = 1}), joules({.passed = 1}), joules({.bytes = 1})};
  }
  std::optional<Meter::Race> race;
  if (job.is_race && (budget.seconds || budget.joules)) {
    const Allowance left = Left();
    const bool is_safe = pacer_.Recalled(turn_).is_confirmed &&
                         expected.seconds < 0.6 * left.seconds && expected.joules < left.joules;
    if (!is_safe && job.rows > 0) race = {job.rows, Foresee({.finishing = job.AfterScan()}).cost};
  }

  spent_ = {};
  const double began = meter_.Elapsed();

  const bool measures =
      counters_ != nullptr && (measured_joules_ || expected.seconds >= kShortestMeasured);
  const auto before = measures ? counters_->Read() : std::nullopt;
  const auto record = [&](bool is_finished) {
    if (const auto after = before ? counters_->Read() : std::nullopt)
      measured_joules_ = measured_joules_.value_or(0) + counters_->JoulesBetween(*before, *after);
    Record(job, began, is_finished);
  };
  meter_.Begin(prices, race);
  try {
    Spend(Work(job.upkeep).Add(job.merging));
    workers_.Run(threads_, work);
  } catch (...) {
    record(false);
    throw;
  }
  record(true);
}

void Run::Record(const Job& job, double began, bool is_finished) {
  const double now = meter_.Elapsed();
  const ScanCost scanned = meter_.End();
  const auto rows = static_cast<double>(scanned.rows);
  const bool covers = is_finished && plan.aggregation() != nullptr;
  const bool has_scanned = job.rows > 0 && (is_finished || rows >= job.rows);
  const Work work = job.rates != nullptr ? job.rates->Of(scanned).Add(spent_) : spent_;
  steps_.push_back({.plan = turn_,
                    .timing = {work, threads_, now - began},
                    .finishing_seconds = has_scanned ? now - meter_.charged_at() : 0,
                    .scanned = scanned,
                    .rows = covers ? std::max(rows, job.rows) : rows,
                    .modelled = current_.On(work, threads_),
                    .storage = job.rates != nullptr ? job.rates->storage : std::nullopt,
                    .is_finished = is_finished,
                    .is_small = job.is_small,
                    .is_race = job.is_race,
                    .is_familiar = pacer_.Recalled(turn_).scanning.has_value()});
  if (uses_clock()) pacer_.Note(job, steps_.back(), meter_.halt() == Halt::kTime);
}

void Run::Remember() const {
  if (uses_clock()) plan.experience().Note(pacer_.measured());
}

}  // namespace circa
