#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/seek/plan_names.h"
#include "runtime/seek/seeker.h"

namespace circa {

// A query with its bounded plan. Immutable.
struct SeekQuery {
  SeekQuery(BoundQuery bound_query, Compiler without_indexes);

  BoundQuery query;
  Compiler compiler;
  BoundedPlan plan;
  // The rest is for a query that is bounded.
  std::vector<std::vector<int>> columns;  // as ColumnsRead gives them
  Work search;                            // what a scan takes to find the rows
  uint64_t largest_table = 0;
  uint64_t all_rows = 0;
};

// Counts the rows that a seek would fetch, for as long as it can still be the best plan.
class SeekAttempt {
 public:
  // Both must outlive it. The query is bounded.
  SeekAttempt(const SeekQuery& seek, const Request& request);

  bool is_chosen() const { return loss_.empty(); }
  // Only if it is chosen. The answer is final, and exact unless a time or an energy limit ends it.
  Answer Finish();

  PlanVerdict Verdict() const;
  // What it has done.
  const StepRecord& record() const { return record_; }

 private:
  // Why it is not the best plan, if that is clear by now.
  std::string_view Loss() const;
  void Record(bool is_finished);

  const SeekQuery& seek_;
  const Request& request_;
  double began_;
  CostModel fixed_;
  CostModel current_;
  double most_rows_;
  Seeker seeker_;
  std::string_view loss_;
  StepRecord record_;
};

}  // namespace circa
