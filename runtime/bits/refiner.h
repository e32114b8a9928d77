#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/answer.h"
#include "runtime/bits/sure_bounds.h"
#include "runtime/estimate/judge.h"

namespace circa {

// Runs an aggregation on the top planes of all rows, for bounds that surely hold.
class Refiner {
 public:
  // A stream reads each precision in turn. Otherwise a small sample picks the one to read.
  Refiner(const PrecisionPlan& plan, bool streams);

  // Whether the query has outputs to bound and, unless it streams, enough rows for that to pay.
  static bool Applies(const AggregatePlan& plan, bool streams);

  // The final answer or, if it streams, an interim one, whose budget_met is false.
  Answer Next();

 private:
  const PrecisionLevel* ChooseLevel();
  std::optional<Answer> Read(const PrecisionLevel& level);
  // The groups that the result lists, if the bounds meet the budget.
  std::optional<std::vector<size_t>> Settle(const SureBounds& bounds,
                                            std::span<const GroupBounds> middles);
  void Tighten(const Partial& passed, SureBounds& bounds);

  const PrecisionPlan& plan_;
  bool streams_;
  Judge judge_;
  size_t next_level_ = 0;
  int rounds_ = 0;
  uint64_t bytes_read_ = 0;
  std::string limited_by_;
  // Numbers the groups of all rounds, and holds the bounds found for each.
  Partial known_groups_;
  std::vector<GroupBounds> known_bounds_;
};

}  // namespace circa
