#pragma once

#include <optional>
#include <vector>

#include "runtime/route/run.h"

namespace circa {

// Sizes the rounds of a run's sample to what they may cost.
class RoundFitter {
 public:
  // `rates` are those of the precision that the rounds read.
  RoundFitter(Run& run, TableCopy& source, const RowWork& rates);

  // The groups that the budget can afford to follow.
  size_t MostGroups() const;

  Job JobFor(double rows, double strata) const { return JobAt(density_, rows, strata); }
  Job JobFor(const Draft& draft) const { return JobFor(draft.rows, draft.strata); }
  // The most rows that a round over all strata can read within the allowance.
  double MostRows(const Allowance& allowance) const;
  // Of one round that reads that many rows, and of several.
  double LevelFor(double rows) const;
  double HorizonFor(double rows) const;

  // The smallest round that reads every stratum.
  const Draft& Least() const;
  // Cuts the first round down to a small part of the limits. If they leave room for one round at
  // most, it makes it that one instead, and returns true.
  bool FitPilot(NextRound& aim, Draft& draft) const;
  // A first round over just some strata, which is expected to show enough of that many groups.
  // Empty unless it spares most of a round over all.
  Draft Probe(double groups) const;
  // A first round has to fit the energy however many of its rows pass the filter.
  bool Fits(double rows, double strata, const Allowance& allowance) const;
  // A later round of that level, or else of as much of the room as is wise.
  Draft FitRound(double level, const std::vector<bool>& finish) const;
  Allowance Room() const;

  RoundCosts Costs() const;
  // Of finding the groups that no round has seen.
  Job SweepJob() const;

 private:
  // A round of that level, or else the largest that fits. It leaves strata out only if it must.
  Draft Fit(double level, const std::vector<bool>& finish, const Allowance& allowance) const;
  // Leaves out the strata that matter least, until at most that many rows are left.
  Draft CutTo(double rows, Draft draft) const;
  Job JobAt(double density, double rows, double strata) const;

  Run& run_;
  TableCopy& source_;
  const RowWork& rates_;
  const SamplePlan& plan_;
  const SampleReader& reader_;
  double strata_;   // with rows left
  double density_;  // of the rows that pass, in groups that are wanted

  double most_groups_;
  mutable std::optional<Draft> least_;
};

}  // namespace circa
