#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "circa/error.h"
#include "runtime/route/path.h"
#include "runtime/route/report_schedule.h"

namespace circa {

// Runs a query: chooses among its paths, lets the best take a step, and chooses again.
// A forced plan met an expression that fails on damaged values. `info` has its costs until then.
struct FailedOnDamage : Error {
  FailedOnDamage(const std::string& message, QueryInfo so_far)
      : Error(message), info(std::move(so_far)) {}

  QueryInfo info;
};

class Router {
 public:
  // `forced` names the only path that may be taken, or is empty. Throws Error for an unknown one.
  Router(const QueryPlan& plan, RunSettings settings, std::string_view forced, Meter& meter,
         const Machine& machine);

  // The final answer or, for a stream, an interim one. Throws Interrupted if it is cancelled.
  Answer Next();

  struct Verdict {
    Forecast forecast;  // of the whole run
    bool is_chosen = false;
    std::string reason;
    Guarantee guarantee = Guarantee::kExact;
  };
  // In place of Next: takes just the small first steps of each path, and says what they foretell.
  std::vector<Verdict> Survey();

  std::string NameOf(size_t path) const { return PathName(run_.plan, path); }
  const std::vector<StepRecord>& steps() const { return run_.steps(); }

  // When it first began to read, by the meter's clock.
  double planned_at() const { return planned_at_; }

 private:
  Demand Predict();
  std::optional<Answer> Advance(size_t path);
  bool IsDue();
  Answer Conclude();
  [[noreturn]] void RefuseForced() const;
  Answer Describe(Answer answer) const;
  std::string_view BindingLimit() const;
  Guarantee GuaranteeOf(size_t path) const;

  Meter& meter_;
  Run run_;
  std::optional<size_t> forced_;
  std::vector<std::unique_ptr<Path>> paths_;
  std::vector<Forecast> forecasts_;
  std::vector<bool> has_lost_;  // a race
  bool is_halted_ = false;
  std::optional<Answer> held_;  // the latest interim answer
  ReportSchedule reports_;
  double planned_at_ = 0;
};

}  // namespace circa
