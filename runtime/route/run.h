// What the plans of one running query share, and how they get work done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/cost/choice.h"
#include "runtime/bits/refiner.h"
#include "runtime/query_plan.h"
#include "runtime/route/meter.h"
#include "runtime/route/pacer.h"
#include "runtime/sample/sampler.h"
#include "runtime/workers.h"
#include "sim/power_counters.h"

namespace circa {

// What a query runs on.
struct Machine {
  Workers& workers;
  Speeds speeds;
  const EnergyProfile& profile;
  const PowerCounters* counters = nullptr;
};

struct RunSettings {
  uint64_t seed = 0;
  bool streams = false;
  bool is_forced = false;
  bool with_intervals = false;
  bool explains = false;  // its forecasts are to be shown
};

// One copy of the table, and how far a run has come on it. Several plans may carry on from that.
class TableCopy {
 public:
  TableCopy(const QueryPlan& precise, bool is_approximate)
      : precise_(precise), is_approximate_(is_approximate) {}

  bool is_approximate() const { return is_approximate_; }
  // Of the approximate copy, only if the precise plan has a twin.
  const QueryPlan& plan() const { return is_approximate_ ? precise_.twin() : precise_; }

  std::optional<Sampler> sampler;
  std::optional<Refiner> refiner;

 private:
  const QueryPlan& precise_;
  bool is_approximate_;
};

class Run {
 public:
  Run(const QueryPlan& query_plan, const RunSettings& run_settings, Meter& meter,
      const Machine& machine);

  // Whether its budget lets the clock and calibration shape the plan.
  static bool UsesClock(const Budget& budget, bool streams) {
    return budget.seconds || budget.joules || (streams && budget.interval);
  }

  // Whether something other than the error can end it.
  bool is_limited() const { return budget.seconds || budget.joules || most_rows_ < kInfinity; }
  bool uses_clock() const { return UsesClock(budget, settings.streams); }
  // Whether it is a stream that shows every round, where it could go straight to its answer.
  bool shows_rounds() const { return settings.streams && !is_limited() && !budget.interval; }
  // What is left, less a little for the answer to reach the caller.
  Allowance Left() const;
  Objective objective() const { return objective_; }
  // The budget of rows. It is infinite if it covers all that have to be scanned.
  double most_rows() const { return most_rows_; }
  // Such a budget is not counted against, so it would not stop a read of another copy of the table.
  std::string_view ObstacleToCopies() const;

  // Of the chance of failure, for each copy's sampler. Any one of them may give the answer, also
  // after another has come close, so their shares have to add up.
  double RiskShare() const { return settings.is_forced ? 1 : 1.0 / (1 + plan.SamplesTried()); }

  // For when no job is expected to fit. If much time is left, trying one loses nothing, so it
  // lowers the expected times and returns true.
  bool Relax();

  // The plan that the following calls are for.
  void TurnTo(size_t number) { turn_ = number; }
  // Fills in the work, the cost, the price and the rows.
  Forecast Foresee(const Job& job) const;
  // The price of some work by the objective. It does not depend on the machine unless uses_clock().
  double PriceOf(const Work& work) const;
  // Calls `work` on the best number of threads, under the meter. May throw Interrupted.
  void Perform(const Job& job, const std::function<void()>& work);
  // Inside that, before its finishing. Throws Interrupted if there is no room.
  void Spend(const Work& work);

  const std::vector<StepRecord>& steps() const { return steps_; }
  // From the first step that was long enough for the counters, if there are any.
  std::optional<double> measured_joules() const { return measured_joules_; }
  // Hands the paces that it measured to later runs of the statement.
  void Remember() const;

  const QueryPlan& plan;
  const Budget& budget;
  const RunSettings settings;
  // The seconds until a stream with an INTERVAL has to show a result.
  double pause = kInfinity;
  TableCopy precise{plan, false};
  TableCopy approximate{plan, true};
  std::map<size_t, TableCopy> samples;  // the stored ones that have been opened, by number
  // With stored samples: the copy on which a limit is being spent, so that no lesser answer
  // follows.
  const TableCopy* spender = nullptr;
  // What any of them has just forecast.
  struct {
    bool can_go_on = false;
    bool meets_target = false;
  } stored_outlook;

 private:
  void Record(const Job& job, double began, bool is_finished);

  Meter& meter_;
  Workers& workers_;
  const PowerCounters* counters_;
  std::optional<double> measured_joules_;
  CostModel fixed_;
  CostModel current_;
  Objective objective_;
  double most_rows_ = kInfinity;
  size_t turn_ = 0;
  Pacer pacer_;
  // Of the step under way.
  int threads_ = 1;
  Work spent_;

  std::vector<StepRecord> steps_;
};

}  // namespace circa
