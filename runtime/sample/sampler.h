#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/answer.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/estimate/judge.h"
#include "runtime/sample/group_roster.h"
#include "runtime/sample/next_round.h"

namespace circa {

// Runs an aggregation in rounds, until its error budget is met or reading the rest is cheaper.
// The rounds depend only on the data, the query and the seed.
class Sampler {
 public:
  // If `streams`, it goes on in rounds where it would otherwise read the rest at once.
  Sampler(const SamplePlan& plan, uint64_t seed, bool streams);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  // The final answer or, if it streams, an interim one, whose budget_met is false.
  Answer Next();

 private:
  // Reads a round, and returns the final answer if there is one.
  std::optional<Answer> Advance();
  std::optional<Answer> TrySettle();
  void Sweep(std::vector<EstimatedGroup>& groups);
  void RetireSettledGroups();
  void ChooseNextRound();
  void ChoosePrecision();
  std::optional<Answer> Estimate(std::span<const EstimatedGroup> groups, bool is_final);
  Answer FinishExactly();
  void Describe(QueryInfo& info) const;
  EstimatedGroup GroupAt(size_t tracker) const;

  const SamplePlan& plan_;
  bool streams_;
  bool aims_at_budget_;
  SampleReader reader_;
  Judge judge_;
  GroupRoster roster_;
  NextRound next_;
  std::string limited_by_;
  std::vector<GroupBounds> bounds_;  // by tracked group
  std::vector<GroupBounds> estimates_;
};

}  // namespace circa
