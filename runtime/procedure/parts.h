#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/procedure/procedure.h"

namespace circa {

// Runs the parts of one query, one after another, and adds up what they take. Each part has a meter
// of its own, so the limits that it was compiled with count from its start.
class Parts {
 public:
  explicit Parts(const Request& request) : request_(request) {}

  // Starts a run, and ends the one before it. `label`, if any, goes before the
  // names of its plans.
  void Open(ProcedurePtr procedure, const RunSettings& settings, std::string_view label = {});
  // The next answer of the run that was opened last, with the costs of all parts so far.
  Answer Next();
  std::vector<PlanVerdict> Survey();
  // Opens a run and takes its final answer.
  Answer Finish(ProcedurePtr procedure, const RunSettings& settings, std::string_view label = {});

  // That budget, less what the query has spent of its limits, and then `share` of them.
  // `rows_total` is what a share of rows refers to.
  Budget Left(Budget budget, uint64_t rows_total, double share = 1) const;
  // Replaces the costs in `info` by those of all parts.
  void Account(QueryInfo& info) const;
  std::vector<PlanStep> Steps() const;

 private:
  struct Part {
    explicit Part(const Request& request) : meter(request.meter.cancel()) {}

    Meter meter;
    std::string label;
    ProcedurePtr procedure;
    std::unique_ptr<Execution> execution;
    QueryInfo info;
    std::vector<PlanStep> steps;  // once it has ended
  };

  Request request_;
  std::list<Part> parts_;
};

}  // namespace circa
