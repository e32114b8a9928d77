#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "circa/result.h"
#include "runtime/sample/group_tracker.h"

namespace circa {

// The groups of a running sample. It follows the large ones, or all if they are few, and bounds the
// others, seen or not, together. It shares out the query's chance of failure.
class GroupRoster {
 public:
  // If `all_count`, every group has to meet the budget, so the small ones take the most reading.
  GroupRoster(const SamplePlan& plan, const SampleReader& reader, bool all_count,
              double risk_share);

  // Takes in the round that the reader has just read. Each group bets on its own horizon, if it has
  // one, and otherwise on the common one.
  void Update(std::span<const StratumSample> samples, double horizon,
              std::span<const double> own_horizons);

  // From now on it follows the largest groups, up to this many.
  void FollowUpTo(size_t groups) { most_followed_ = groups; }
  // What its bounds rest on.
  Guarantee guarantee() const;

  // Whether groups can be passed over at all.
  bool CanRetire() const;
  // Passes over these tracked groups from now on, if that spares most of the rows.
  void Retire(std::span<const size_t> settled);
  WantedGroups wanted() const { return wanted_; }

  const std::vector<GroupTracker>& tracked() const { return tracked_; }
  // Whether groups have been seen that are not followed.
  bool has_untracked() const { return !untracked_.empty(); }
  // Flags the unfinished strata that may hold a group that is not followed.
  const std::vector<bool>& open_strata() const { return open_strata_; }
  // Whether the tracked groups are all that there are.
  bool is_complete() const { return is_complete_; }

  // Bounds that hold for every group that is not followed. `level` is as in GroupTracker.
  GroupBounds OthersAt(double level) const;
  // At most the number of rows that pass the filter. Only with GROUPS ABOVE.
  double PassingRowsAt(double level) const;

 private:
  std::vector<uint32_t> Newcomers();
  // Bounds the unread rows of any group with `seen` rows read, now or after a round of `level`.
  double MostUnread(double seen, double level) const;
  // For each of these new groups, the strata that may hold it. Closes those that hold no other.
  std::vector<std::vector<bool>> Locate(std::span<const uint32_t> slots);
  void Admit(std::span<const uint32_t> slots);
  void UpdatePassingRows(std::span<const StratumSample> samples, double horizon);

  const SamplePlan& plan_;
  const SampleReader& reader_;
  bool all_count_;
  double unspent_alpha_;
  double others_alpha_ = 0;
  std::optional<size_t> most_followed_;
  std::optional<TotalTracker> passing_rows_;

  std::vector<GroupTracker> tracked_;
  std::vector<int> tracker_of_slot_;  // −1 for none
  std::vector<uint32_t> untracked_;
  std::vector<double> tracked_candidates_;  // by key set
  std::vector<bool> open_strata_;
  std::vector<uint8_t> wanted_;
  bool is_complete_ = false;
};

}  // namespace circa
