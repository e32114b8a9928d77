// What Statement::Plans and Statement::Start give to an engine with its own optimiser and
// scheduler. One that also keeps its own data has circa/estimator.h.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "circa/database.h"

namespace circa {

// What a plan is expected to take and to give. All of it is modelled, and none measured.
struct Prediction {
  Guarantee guarantee = Guarantee::kExact;  // the weakest that its answer can have
  int threads = 1;
  double rows = 0;
  double bytes = 0;
  double operations = 0;  // on up to 64 bits
  double seconds = 0;
  double joules = 0;
  // Half the width of the widest interval, as a share of its value. If it is unknown, the other
  // figures may be a best case.
  std::optional<double> error;
  // On top of the above, in the simulated memory under placed columns.
  std::optional<double> simulated_seconds;
  std::optional<double> simulated_joules;
};

// A row of EXPLAIN. A query of several scans has a chosen plan for each, and their costs add up.
struct PlanEstimate {
  std::string plan;  // for a query of one scan, as QueryOptions::plan takes it
  bool is_chosen = false;
  std::string reason;                   // why it won or lost
  std::optional<Prediction> predicted;  // none if it cannot serve the query
};

// A query that works only inside Step, and only on the thread that calls it. Between steps it holds
// no lock, so the thread may do anything, such as step other queries or change the tables. It sees
// each table as it was when it first looked it up. Destroying it stops it.
//
// From its first step until it ends, it must be stepped on one thread. On another, Step throws
// Error. It may be destroyed on any: its own thread then frees its memory, when that next steps a
// query or ends.
class SteppedQuery {
 public:
  class State;
  explicit SteppedQuery(std::unique_ptr<State> state);
  SteppedQuery(SteppedQuery&&) noexcept;
  SteppedQuery& operator=(SteppedQuery&&) noexcept;
  ~SteppedQuery();

  // Works until a round of a scan ends, or to the first checkpoint after `seconds`. With 0, that is
  // about 4,096 rows. The last step returns what Query does, or throws what it throws. Any later
  // one throws Error. QueryOptions::on_progress is called at the end of a step.
  std::optional<Result> Step(double seconds = 1e-3);

 private:
  std::unique_ptr<State> state_;
};

}  // namespace circa
