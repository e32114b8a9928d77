#pragma once

#include <cstddef>
#include <span>

#include "runtime/sample/group_tracker.h"

namespace circa {

// Hands the values that a round has listed to the trackers of their groups, once those have had
// the round's cells.
struct ValueFeed {
  void UpdateQuantile(size_t aggregate) const;
  // Also concludes the round, whether the method needs values or not.
  void UpdateClassical(size_t aggregate) const;

  const AggregatePlan& plan;
  const Partial& total;
  std::span<const StratumSample> samples;
  std::span<GroupTracker> tracked;
  std::span<const int> tracker_of_slot;  // −1 for none
  size_t first_newcomer;

 private:
  // Calls `visit(sample, weight, slots, values)` for runs of the values of an aggregate that its
  // trackers have not had. `sample` is null for those of earlier rounds, which only newcomers lack.
  template <typename Visit>
  void ForNewValues(size_t aggregate, const Visit& visit) const;
  // The tracker that lacks a value of such a run, or −1.
  int TrackerFor(const StratumSample* sample, uint32_t slot) const;
};

}  // namespace circa
