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
  // If it `tightens`, each answer lies within the earlier ones.
  Refiner(const PrecisionPlan& plan, bool tightens);

  // What a small sample expects of a precision.
  struct Trial {
    bool meets_budget = false;
    double error = kInfinity;  // as Judge::WidestError
    bool has_too_many_groups = false;
    bool is_close = false;  // it meets the budget, but a larger sample might not
  };
  Trial Try(const PrecisionLevel& level, uint64_t trial_rows);

  // An interim answer if the error budget is not met, and nothing if an expression fails.
  std::optional<Answer> Read(const PrecisionLevel& level);
  // The precisions up to the finest that was read.
  size_t levels_read() const { return levels_read_; }
  // Names the value that last missed the budget.
  const std::string& limited_by() const { return limited_by_; }

 private:
  std::optional<std::vector<Standing>> Settle(const Partial& passed, const SureBounds& bounds,
                                              std::span<const GroupBounds> middles);
  void Tighten(const Partial& passed, SureBounds& bounds);
  bool Mend(Partial& passed, SureBounds& bounds);

  const PrecisionPlan& plan_;
  bool tightens_;
  Judge judge_;

  size_t levels_read_ = 0;
  std::string limited_by_;
  // Numbers the groups of all rounds, and holds the bounds found for each.
  Partial known_groups_;
  std::vector<GroupBounds> known_bounds_;
};

}  // namespace circa
