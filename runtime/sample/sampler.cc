#include "runtime/sample/sampler.h"

#include <algorithm>

#include "base/interrupt.h"
#include "circa/error.h"
#include "runtime/sample/joint_forecast.h"

namespace circa {

Sampler::Sampler(const SamplePlan& plan, uint64_t seed, const PrecisionLevel* damage,
                 double risk_share)
    : plan_(plan),
      reader_(plan, seed, damage),
      judge_(plan.plan.query),
      roster_(plan, reader_, !judge_.MayDismiss(), risk_share) {}

void Sampler::Read(const Draft& draft) { samples_ = reader_.ReadRound(draft, roster_.wanted()); }

void Sampler::Weigh(const NextRound& aim) {
  roster_.Update(samples_, aim.horizon, aim.own_horizons);
  const std::vector<GroupTracker>& tracked = roster_.tracked();
  bounds_.resize(tracked.size());
  estimates_.resize(tracked.size());
  std::vector<uint32_t> slots(tracked.size());
  for (size_t i = 0; i < tracked.size(); ++i) {
    if (i % 64 == 63) Checkpoint();
    tracked[i].BoundsAt(0, bounds_[i]);
    tracked[i].BoundsAt(kEstimateLevel, estimates_[i]);
    slots[i] = tracked[i].slot();
  }
  judge_.Join(plan_.plan, reader_.total(), slots, estimates_);
  if (judge_.is_joint()) aim_ = aim;
}

void Sampler::Frame(bool predicts) {
  judge_.Frame(predicts ? estimates_ : bounds_, estimates_,
               roster_.PassingRowsAt(predicts ? kEstimateLevel : 0));
}

Sampler::Progress Sampler::List(bool precisely) {
  Frame(false);
  const auto standings =
      Judge::CanJudge(plan_.plan.query) ? judge_.Settle(bounds_, precisely) : std::nullopt;
  if (!standings) return Progress::kOpen;
  listed_.clear();
  unlisted_rows_ = 0;
  for (size_t i = 0; i < bounds_.size(); ++i) {
    if ((*standings)[i] == Standing::kListed)
      listed_.push_back({roster_.tracked()[i].slot(), &bounds_[i], &estimates_[i]});
    if ((*standings)[i] == Standing::kWaived)
      unlisted_rows_ = std::max(unlisted_rows_, bounds_[i].rows.hi);
  }
  if (roster_.is_complete()) return Progress::kSettled;
  const GroupBounds others = roster_.OthersAt(0);
  const Standing standing = judge_.OfOthers(others);
  if (standing == Standing::kWaived) unlisted_rows_ = std::max(unlisted_rows_, others.rows.hi);
  if (standing != Standing::kOpen) return Progress::kSettled;
  return CanSweep(plan_, roster_, judge_) ? Progress::kNeedsSweep : Progress::kOpen;
}

Sampler::Progress Sampler::Assess() {
  const Progress progress = List(true);
  if (progress == Progress::kOpen) RetireSettledGroups();
  return progress;
}

std::vector<size_t> Sampler::SettledEarly() const {
  std::vector<size_t> early;
  std::vector<bool> is_early;
  for (const double horizon : aim_.own_horizons) {
    if (horizon < aim_.horizon) early.push_back(is_early.size());
    is_early.push_back(horizon < aim_.horizon);
  }
  if (early.empty() || JointForecast(roster_.tracked(), judge_).Suffices(aim_.horizon, is_early, 0))
    return early;
  return {};
}

void Sampler::RetireSettledGroups() {
  // Where groups are ranked, another's estimate can unsettle one again.
  if (judge_.ranks() || !roster_.CanRetire() || !Judge::CanJudge(plan_.plan.query)) return;
  std::vector<size_t> settled = SettledEarly();
  for (size_t i = 0; i < bounds_.size() && !judge_.is_joint(); ++i) {
    if (judge_.Of(bounds_[i]) != Standing::kOpen) settled.push_back(i);
  }
  if (!settled.empty()) roster_.Retire(settled);
}

void Sampler::Sweep() {
  List(true);  // an interim answer may since have listed the groups in its own way
  const Partial& total = reader_.total();
  std::vector<uint8_t> unseen(static_cast<size_t>(plan_.plan.grouping.ids), 1);
  for (const uint32_t slot : total.Groups()) unseen[total.index().PackedKey(slot)] = 0;
  reader_.Sweep(unseen, roster_.open_strata());
  for (const uint32_t slot : total.Groups()) {
    if (unseen[total.index().PackedKey(slot)] != 0) listed_.push_back({slot});
  }
}

NextRound Sampler::Aim(const RoundCosts& costs) {
  if (HasTooManyGroups()) {
    limited_by_ = "the list of groups";
    return {.gives_up = true};
  }
  Frame(true);
  NextRound next = BudgetedRound(plan_, reader_, roster_, judge_, costs);
  if (!next.limited_by.empty() && (limited_by_.empty() || next.level > reader_.ShareRead()))
    limited_by_ = next.limited_by;
  return next;
}

double Sampler::ErrorAt(double level, size_t most_asked) {
  const std::vector<GroupTracker>& tracked = roster_.tracked();
  if (tracked.empty()) return kInfinity;
  std::vector<GroupBounds> bounds(std::min(tracked.size(), most_asked));
  for (size_t i = 0; i < bounds.size(); ++i)
    tracked[i * tracked.size() / bounds.size()].BoundsAt(level, bounds[i]);
  return judge_.WidestError(bounds);
}

double Sampler::ErrorAt(std::span<const double> levels) {
  std::vector<GroupBounds> bounds(levels.size());
  for (size_t i = 0; i < bounds.size(); ++i) {
    const GroupTracker& group = roster_.tracked()[i];
    group.BoundsAt(group.is_retired() ? 0 : levels[i], bounds[i]);
  }
  return bounds.empty() || bounds.size() < roster_.tracked().size() ? kInfinity
                                                                    : judge_.WidestError(bounds);
}

const Judge& Sampler::JudgeOfEstimates() {
  Frame(true);
  return judge_;
}

bool Sampler::Tolerates(const PrecisionLevel& precision, double error) {
  // The drift may take this share of the error, which costs about twice that in rows.
  constexpr double kDriftShare = 1.0 / 24;
  if (judge_.MayDismiss() || roster_.has_untracked()) return false;
  Frame(true);
  std::vector<GroupBounds> drifted = estimates_;
  for (size_t i = 0; i < drifted.size(); ++i)
    roster_.tracked()[i].AddDrift(precision, 1 / kDriftShare, kEstimateLevel, drifted[i]);
  return error > 0 ? judge_.WidestError(drifted) <= error : judge_.Settle(drifted).has_value();
}

Answer Sampler::Estimate(std::span<const EstimatedGroup> groups, bool is_settled) {
  Answer answer = EstimatedAnswer(plan_.plan, reader_.total(), groups, judge_, is_settled);
  QueryInfo& info = answer.info;
  info.guarantee = roster_.guarantee();
  if (info.guarantee != Guarantee::kDeterministic)
    info.confidence = plan_.plan.query.budget.confidence;

  info.rows_read = reader_.cost().rows;
  info.all_groups = unlisted_rows_ == 0;
  info.unlisted_group_rows = static_cast<uint64_t>(unlisted_rows_);
  return answer;
}

std::optional<Answer> Sampler::Final() {
  try {
    return Estimate(listed_, true);
  } catch (const Error&) {
    return std::nullopt;  // only the exact values may raise an error
  }
}

std::optional<Answer> Sampler::SoFarUnlessFailing() {
  try {
    return SoFar();
  } catch (const Error&) {
    return std::nullopt;  // a later estimate may do
  }
}

Answer Sampler::SoFar() {
  const BoundQuery& query = plan_.plan.query;
  const bool selects = query.having != nullptr || judge_.ranks();
  const bool is_proven = selects && List(false) == Progress::kSettled;
  if (!is_proven) {
    Frame(false);
    listed_.clear();
    for (size_t i = 0; i < bounds_.size(); ++i)
      listed_.push_back({roster_.tracked()[i].slot(), &bounds_[i], &estimates_[i]});
    unlisted_rows_ = roster_.is_complete() ? 0 : roster_.OthersAt(0).rows.hi;
  }
  Answer answer = Estimate(listed_, is_proven);
  const bool cuts_unjudged =
      !query.keys.empty() && !Judge::CanJudge(query) && (query.limit || query.offset > 0);
  if ((selects && !is_proven) || cuts_unjudged) answer.info.all_groups = false;
  if (query.criterion != nullptr && unlisted_rows_ > 0) {
    const Grouping& grouping = plan_.plan.grouping;
    const UInt128 most = grouping.is_packed ? grouping.ids : plan_.plan.table().rows;
    answer.unlisted = {static_cast<double>(most - listed_.size()), roster_.OthersAt(0).inputs};
  }
  answer.info.is_final = answer.info.budget_met = false;
  return answer;
}

}  // namespace circa
