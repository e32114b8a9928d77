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

// An aggregation that is read in rounds, and what they prove. Its caller sizes the rounds. It is of
// no more use once any of its own methods is interrupted.
class Sampler {
 public:
  // With `damage`, all values drift by it. It may use `risk_share` of the query's chance of
  // failure.
  Sampler(const SamplePlan& plan, uint64_t seed, const PrecisionLevel* damage = nullptr,
          double risk_share = 1);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  const SamplePlan& plan() const { return plan_; }
  SampleReader& reader() { return reader_; }
  GroupRoster& roster() { return roster_; }
  // Whether the error budget needs more groups to be followed than is worth it.
  bool HasTooManyGroups() const {
    return !judge_.MayDismiss() && reader_.groups() > plan_.most_groups;
  }

  // Reads a round. An empty draft reads nothing, and leaves the bounds of the statistics.
  void Read(const Draft& draft);
  // Bounds the groups by that round. `aim` says what width its bets are to reach.
  void Weigh(const NextRound& aim);

  enum class Progress : uint8_t { kOpen, kNeedsSweep, kSettled };
  // Whether the error budget is met. If not, it may retire the groups that meet it.
  Progress Assess();
  // After kNeedsSweep: finds the groups that no round has seen, and aggregates them exactly.
  void Sweep();
  // After that or kSettled. Nothing if an expression fails on an estimate.
  std::optional<Answer> Final();
  // An interim answer. Throws Error if an expression fails on an estimate.
  Answer SoFar();
  std::optional<Answer> SoFarUnlessFailing();
  // Names the value that has asked for the most rows.
  const std::string& limited_by() const { return limited_by_; }
  void set_limited_by(std::string value) { limited_by_ = std::move(value); }

  // The round that is expected to meet the error budget.
  NextRound Aim(const RoundCosts& costs);
  // As Judge::WidestError: now, or as expected after a round of a level above 0.
  // The groups are followed in no special order, so `most_asked` of them stand for all.
  double ErrorAt(double level, size_t most_asked = SIZE_MAX);
  // The same with a level for each group.
  double ErrorAt(std::span<const double> levels);
  // For predictions. It holds until the next call of another method.
  const Judge& JudgeOfEstimates();
  // Whether the precision takes little of the error budget or, without one, of that error.
  bool Tolerates(const PrecisionLevel& precision, double error);

 private:
  void Frame(bool predicts);
  void RetireSettledGroups();
  // Of groups that are judged together: those that are read enough if the others reach the horizon.
  std::vector<size_t> SettledEarly() const;
  Answer Estimate(std::span<const EstimatedGroup> groups, bool is_settled);
  // Lists the groups in `listed_`, and says whether they are proven to be the result's rows.
  Progress List(bool precisely);

  const SamplePlan& plan_;
  SampleReader reader_;
  Judge judge_;
  GroupRoster roster_;
  std::span<const StratumSample> samples_;

  std::string limited_by_;
  NextRound aim_;                    // of the last round, where groups are judged together
  std::vector<GroupBounds> bounds_;  // by tracked group
  std::vector<GroupBounds> estimates_;
  std::vector<EstimatedGroup> listed_;
  double unlisted_rows_ = 0;
};

}  // namespace circa
