#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/estimate/criterion.h"
#include "runtime/estimate/group_bounds.h"
#include "stats/tolerance.h"

namespace circa {

struct AggregatePlan;
class Partial;

// The higher, the earlier a value comes in the order.
Bounds ScoreOf(const OrderKey& key, const ValueRange& value);

enum class Standing : uint8_t {
  kOpen,      // it needs more rows
  kListed,    // it is in the result, as precisely as it has to be
  kSkipped,   // it is surely among the rows that OFFSET skips
  kExcluded,  // it is surely not in the result
  kWaived,    // the budget allows leaving it out
};

// Decides from its bounds whether a group has been read enough. The same test serves for bounds
// that are only predicted, which is how the size of the next round is found.
class Judge {
 public:
  explicit Judge(const BoundQuery& query);
  // Whether bounds on the query's aggregates can ever settle it.
  static bool CanJudge(const BoundQuery& query);

  // Whether the result's rows depend on how the estimates of different groups rank.
  bool ranks() const { return ranks_; }
  // Whether a group can ever be settled without being followed on its own.
  bool MayDismiss() const;

  // Sets what depends on all groups together: the cuts of a LIMIT, each column's largest value and
  // the size of a small group. To predict, pass the estimates as the bounds too.
  void Frame(std::span<const GroupBounds> bounds, std::span<const GroupBounds> estimates,
             double passing_rows);

  // If the query has a criterion, that decides from now on, for these groups together.
  void Join(const AggregatePlan& plan, const Partial& partial, std::span<const uint32_t> slots,
            std::span<const GroupBounds> estimates);
  bool is_joint() const { return joint_test_ != nullptr; }
  // Then, what keeps those groups open. Empty if nothing does.
  std::string JointObstacle(std::span<const GroupBounds> groups) const {
    return joint_test_(groups);
  }

  Standing Of(const GroupBounds& group) const;
  // The same for bounds that many groups share, and that none may be listed with.
  Standing OfOthers(const GroupBounds& others) const;
  // Names what keeps an open group open.
  std::string Obstacle(const GroupBounds& group) const;
  // The standings of all groups, if none is open and they fill the OFFSET and the LIMIT. Unless
  // `precisely`, it is enough that the rows are the right ones.
  std::optional<std::vector<Standing>> Settle(std::span<const GroupBounds> groups,
                                              bool precisely = true) const;
  // Half the width of the widest interval of the result, as a share of its value.
  double WidestError(std::span<const GroupBounds> groups) const;

  // By output.
  std::span<const Tolerance> tolerances() const { return tolerances_; }

 private:
  // Where HAVING and LIMIT put it, however precise its values are.
  Standing Place(const GroupBounds& group) const;
  Bounds Score(const GroupBounds& group) const;
  bool Fill(std::span<const Standing> standings) const;
  const OutputColumn* FirstImprecise(const GroupBounds& group) const;
  void SetCuts(std::span<const GroupBounds> bounds, std::span<const GroupBounds> estimates);
  bool IsSmall(const GroupBounds& group) const { return group.rows.hi <= small_rows_; }

  const BoundQuery& query_;
  Criterion::Test joint_test_;
  bool ranks_ = false;
  std::vector<size_t> estimated_outputs_;
  std::vector<Tolerance> tolerances_;
  std::vector<double> negligible_;  // by output: what OF MAX allows
  double small_rows_ = -1;
  // A group is past the OFFSET if its score is below the first, and past the LIMIT below the
  // second.
  double offset_cut_ = kInfinity;
  double limit_cut_ = -kInfinity;
};

}  // namespace circa
