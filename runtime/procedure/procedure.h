// A compiled SELECT, and one run of it. The simplest scans one table; the others are made of such
// scans.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/answer.h"
#include "runtime/route/run.h"

namespace circa {

// What a run is given. All of it outlives the run.
struct Request {
  RunSettings settings;
  std::string_view forced;  // the only plan that may be taken, or empty
  Meter& meter;
  const Machine& machine;
  // Takes the timings of a run under a time or an energy budget.
  const std::function<void(const Timing&)>& learn;
};

// A row of EXPLAIN.
struct PlanVerdict {
  std::string plan;
  Forecast forecast;  // of the whole run
  bool is_chosen = false;
  std::string reason;
  Guarantee guarantee = Guarantee::kExact;  // the weakest that its answer can have
};

struct PlanStep {
  std::string plan;  // as its PlanVerdict has it
  StepRecord record;
};

class Execution {
 public:
  virtual ~Execution() = default;

  // The final answer or, for a stream, an interim one. Throws Interrupted if it is cancelled.
  virtual Answer Next() = 0;
  // In place of Next: says what each plan is expected to take, and does little of the work.
  virtual std::vector<PlanVerdict> Survey() = 0;
  // What it has done so far.
  virtual std::vector<PlanStep> Steps() const = 0;
};

// It keeps its snapshots alive, and holds no results. Safe to run from many threads.
class Procedure {
 public:
  virtual ~Procedure() = default;
  // The procedure must outlive the run.
  virtual std::unique_ptr<Execution> Start(const Request& request) const = 0;
};

using ProcedurePtr = std::shared_ptr<const Procedure>;

}  // namespace circa
