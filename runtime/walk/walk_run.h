#pragma once

#include <atomic>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/procedure/procedure.h"
#include "runtime/route/report_schedule.h"
#include "runtime/walk/walk_choice.h"
#include "runtime/walk/walk_estimator.h"

namespace circa {

inline constexpr std::string_view kWalkPlanName = "random walks";

// What the runs of one statement share.
struct WalkedJoin {
  BoundQuery query;
  JoinOrder order;  // of the exact join
  // MostGroupsBySemiJoins once a run has needed it, and until then negative.
  mutable std::atomic<double> counted_groups = -1;
};

// Walks in rounds, until the budget ends it or the exact join is the better way on.
class WalkRun {
 public:
  // All must outlive it, and the choice has a plan.
  WalkRun(const WalkedJoin& join, const WalkChoice& choice, const Request& request);

  // The final answer or, for a stream, an interim one. Nothing once it has given way.
  std::optional<Answer> Next();
  // In place of Next: makes a few short rounds.
  PlanVerdict Survey();
  Forecast ExactForecast() const;

  // Why it gave way.
  std::string_view obstacle() const { return obstacle_; }
  const std::vector<PlanStep>& steps() const { return steps_; }
  // Adds what it took.
  void Account(QueryInfo& info) const;

 private:
  struct Room {
    double walks = kInfinity;
    std::string_view limit;  // that allows no more
  };

  double walks() const { return static_cast<double>(estimator_.total().walks()); }
  Work WorkOf(double walks) const;
  Cost CostOf(double walks) const;
  Work ExactWork() const;
  Allowance Left() const;
  bool Fits(const Work& work, double rows) const;
  Room RoomLeft() const;

  // The size of the next round, or 0 if there is none. Sets the horizon, and any obstacle.
  double Aim();
  void CountGroups(double needed);
  // False if a limit cut it short.
  bool Walk(double count);
  bool IsDue();
  Answer Describe(Answer answer) const;
  Answer Conclude();

  const WalkedJoin& join_;
  const WalkChoice& choice_;
  const Budget& budget_;
  const Request request_;
  CostModel model_;
  WalkEstimator estimator_;
  double most_rows_ = kInfinity;
  double horizon_ = kInfinity;
  double needed_ = kInfinity;
  bool has_counted_ = false;
  std::string_view obstacle_;
  // Measured in the last round: of one walk, and of all that does not grow with their number.
  double walk_seconds_;
  double upkeep_seconds_ = 0;
  double walked_at_ = 0;
  ReportSchedule reports_;
  std::vector<PlanStep> steps_;
};

}  // namespace circa
