// Sizes the rounds on a stored sample. Its strata belong to few groups each and may run out, so
// each is read at the level of its own neediest group.
#pragma once

#include <vector>

#include "runtime/sample/sampler.h"

namespace circa {

struct StoredRound {
  Draft draft;
  NextRound aim;
};

class StoredRounds {
 public:
  // It holds until the sampler's next round.
  explicit StoredRounds(Sampler& sampler);

  // Finds means, variances and groups, and finishes the smallest strata.
  StoredRound Pilot() const;
  // The round that is expected to meet the error budget. If the stored rows are too few for that,
  // it gives up or, just after the pilot, takes a closer look.
  StoredRound Budgeted();
  // A smaller member of the family: about `cap` rows of each group.
  StoredRound Capped(double cap) const;

 private:
  // `levels` is by stratum.
  void Raise(std::vector<double>& levels, size_t group, double level) const;
  bool ServeOthers(std::vector<double>& levels, std::vector<bool>& stuck, const Judge& judge) const;
  // Both return whether the stored rows suffice.
  bool ServeEach(std::vector<double>& levels, std::vector<bool>& stuck, const Judge& judge,
                 NextRound& aim) const;
  bool ServeTogether(std::vector<double>& levels, const Judge& judge, NextRound& aim) const;
  // The level at which a group has about that many rows.
  double LevelFor(size_t group, double cap) const;
  Draft DraftAt(const std::vector<double>& levels) const;

  double Weight(size_t stratum) const;

  Sampler& sampler_;
  const SamplePlan& plan_;
  const SampleReader& reader_;
  const GroupRoster& roster_;
  std::vector<std::vector<size_t>>
      strata_;  // by tracked group: the unfinished ones; none if retired
};

}  // namespace circa
