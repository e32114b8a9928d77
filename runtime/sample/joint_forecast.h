#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/estimate/judge.h"
#include "runtime/sample/group_tracker.h"

namespace circa {

// Predicts what a round would settle where all groups are judged together.
class JointForecast {
 public:
  JointForecast(std::span<const GroupTracker> groups, const Judge& judge)
      : groups_(groups), judge_(judge), bounds_(groups.size()), is_finished_(groups.size()) {}

  // The groups that `is_early` flags, which may be empty, are read only to `early_level`.
  bool Suffices(double level, const std::vector<bool>& is_early = {}, double early_level = 0);
  // What the last level that did not suffice left open.
  const std::string& obstacle() const { return obstacle_; }

  // From now on, the rarest groups that only a small part of the table can hold count as read
  // whole. Flags the strata of that part.
  std::vector<bool> FinishRareGroups(const SampleReader& reader, size_t strata);

 private:
  std::span<const GroupTracker> groups_;
  const Judge& judge_;
  std::vector<GroupBounds> bounds_;
  std::vector<bool> is_finished_;
  std::string obstacle_;
};

}  // namespace circa
