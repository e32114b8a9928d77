// Whether a join is walked, and in which order.
#pragma once

#include <memory>
#include <string_view>

#include "planner/cost/cost_model.h"
#include "runtime/walk/walk_plan.h"

namespace circa {

// What the exact join does, if it makes that many rows.
Work ExactJoinWork(const BoundQuery& query, const JoinOrder& order, double pairs);

// By the fixed constants, so that plans repeat.
double FixedSeconds(const Work& work);

struct WalkChoice {
  // Tries a few walks in each order that is worth its indexes, on the threads of the calling arena.
  // The choice depends only on the data and the query.
  WalkChoice(const BoundQuery& query, const JoinOrder& order, bool is_forced, DerivedCache& cache);

  std::shared_ptr<const WalkPlan> plan;  // null if there is an obstacle
  std::string_view obstacle;
  // Estimates the rows that the exact join makes, by a walk in its own order.
  double pairs = 0;
  double most_groups = 1;
};

}  // namespace circa
