#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "runtime/estimate/judge.h"
#include "runtime/sample/group_roster.h"

namespace circa {

// What a sample's work costs, in rows of an exact scan.
struct RoundCosts {
  double per_row = 1;
  double per_passed = 0;  // on top of that, in a group that is still wanted
  double per_swept = 1;   // of which just the keys are read; infinite if that is not allowed
  // A plan is followed only if it is expected to cost less than this share of scanning the rest.
  double affordable = 0.85;

  double Ratio(double density) const { return per_row + per_passed * density; }
};

struct NextRound {
  // Whether sampling on is expected to cost more than reading all that is left.
  bool gives_up = false;

  double level = 0;
  double horizon = 0;        // the level that is expected to meet the budget
  std::vector<bool> finish;  // the strata to read to their ends
  std::string limited_by;
  bool is_exploring = false;  // it would give up, but on too few rows
  // Whether bounding the groups that are not followed is expected to cost less than a sweep.
  bool dismisses_others = false;
  // For few groups: the level that each needs, so that the large ones settle early.
  std::vector<double> own_horizons;
  double early_level = 0;  // that settles the large ones, if there are any

  // Of all rounds that are expected to follow.
  double rows = 0;
  double passed = 0;
  double swept = 0;
};

// The least level from `low` to `high` that suffices, to within a few percent. `high` suffices.
template <typename Suffices>
double LeastLevel(double low, double high, const Suffices& suffices) {
  while (high > low * 1.04) {
    const double middle = std::sqrt(low * high);
    (suffices(middle) ? high : low) = middle;
  }
  return high;
}

// The first round, which only finds means, variances and groups.
NextRound PilotRound(const SamplePlan& plan);

// A round that aims at no budget, and triples what has been read.
NextRound GrowingRound(const SamplePlan& plan, const SampleReader& reader);

// The round that is expected to meet the error budget. `judge` is framed by the estimates.
NextRound BudgetedRound(const SamplePlan& plan, const SampleReader& reader,
                        const GroupRoster& roster, const Judge& judge, const RoundCosts& costs);

// Whether the groups that are not followed can be found, and finished, by a scan of the keys alone.
bool CanSweep(const SamplePlan& plan, const GroupRoster& roster, const Judge& judge);

}  // namespace circa
