#include "runtime/walk/walk_estimator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa {
namespace {

using enum AggregateFunction;

constexpr double kOthersShare = 1.0 / 32;  // of the chance of failure
constexpr double kMostWalks = 1e13;

// The least number of walks from `least` on, to within a fifth, that is enough.
template <typename Test>
double Enough(double least, const Test& is_enough) {
  while (least < kMostWalks && !is_enough(least)) least = std::max(least * 1.2, 256.0);
  return least < kMostWalks ? least : kInfinity;
}

}  // namespace

WalkEstimator::WalkEstimator(const BoundQuery& query, const WalkPlan& plan, double most_groups)
    : query_(query),
      plan_(plan),
      judge_(query),
      total_(plan),
      most_groups_(most_groups),
      unspent_alpha_(1 - query.budget.confidence) {
  if (!query.keys.empty()) others_alpha_ = unspent_alpha_ * kOthersShare;
  unspent_alpha_ -= others_alpha_;
  Admit();
  Refresh();
}

AggregateFunction WalkEstimator::FunctionOf(size_t measure) const {
  return measure < query_.aggregates.size() ? query_.aggregates[measure].function : kCount;
}

// Groups that are new share a part of what is unspent, and are bet on from the next round.
void WalkEstimator::Admit() {
  const auto newcomers = static_cast<double>(total_.groups() - groups_.size());
  if (newcomers == 0) return;
  const double share = is_complete() ? 1 : 0.75 / ++admissions_;
  const size_t measures = plan_.measures().size();
  const auto totals = static_cast<double>(
      measures + std::ranges::count(query_.aggregates, kAvg, &Aggregate::function));
  const double alpha = unspent_alpha_ * share / (2 * newcomers * std::max(totals, 1.0));
  unspent_alpha_ *= 1 - share;
  while (groups_.size() < total_.groups()) {
    Checkpoint();
    Group group{.alpha = alpha, .tracks = std::vector<Track>(measures)};
    for (const Vector& key : total_.keys())
      group.keys.push_back(RangeOfValue(key.At(groups_.size())));
    for (size_t i = 0; i < measures; ++i) {
      if (FunctionOf(i) == kSum) {
        group.tracks[i].sum.emplace(plan_, i, 0.0, alpha);
      } else {
        group.tracks[i].count.emplace(plan_, i, std::nullopt, alpha);
      }
    }
    groups_.push_back(std::move(group));
  }
}

void WalkEstimator::Learn(size_t number) {
  Group& group = groups_[number];
  for (size_t i = 0; i < group.tracks.size(); ++i) {
    Track& track = group.tracks[i];
    const WalkSums& sums = total_.SumsOf(number)[i];
    if (FunctionOf(i) == kAvg && !track.sum && sums.w > 0) {
      track.centre = WalkSums::PivotOf(plan_.measures()[i]) + sums.wx / sums.w;
      track.sum.emplace(plan_, i, track.centre, group.alpha);
    }
    for (auto* total : {&track.count, &track.sum}) {
      if (*total) (*total)->Learn(sums, static_cast<double>(total_.walks()));
    }
  }
}

void WalkEstimator::Add(const WalkTally& round, double horizon) {
  const size_t betting = total_.walks() > 0 ? groups_.size() : 0;
  const std::vector<int64_t> numbers = total_.Merge(round);
  std::vector<std::span<const WalkSums>> found(total_.groups());
  for (size_t i = 0; i < numbers.size(); ++i) found[numbers[i]] = round.SumsOf(i);
  Admit();
  for (size_t number = 0; number < groups_.size(); ++number) {
    if (number % 64 == 0) Checkpoint();
    for (size_t i = 0; number < betting && i < groups_[number].tracks.size(); ++i) {
      Track& track = groups_[number].tracks[i];
      const WalkSums sums = found[number].empty() ? WalkSums{} : found[number][i];
      for (auto* total : {&track.count, &track.sum}) {
        if (*total) (*total)->Bet(sums, static_cast<double>(round.walks()), horizon);
      }
    }
    Learn(number);
  }
  Refresh();
}

void WalkEstimator::Refresh() {
  bounds_.resize(groups_.size());
  estimates_.resize(groups_.size());
  for (size_t i = 0; i < groups_.size(); ++i) {
    if (i % 64 == 0) Checkpoint();
    BoundsAfter(i, 0, bounds_[i]);
    BoundsAfter(i, kInfinity, estimates_[i]);
  }
}

ValueRange WalkEstimator::MeasureAfter(size_t number, size_t measure, double more) const {
  const Track& track = groups_[number].tracks[measure];
  const bool is_seen = total_.SumsOf(number)[measure].w > 0;
  if (FunctionOf(measure) == kSum)
    return {UnlessOverflowing(track.sum->After(more), query_.aggregates[measure].type), !is_seen};
  Bounds count = track.count->After(more);
  if (is_seen) count = {std::max(count.lo, 1.0), std::max(count.hi, 1.0)};
  if (FunctionOf(measure) == kCount) return {UnlessOverflowing(count, {TypeId::kBigInt}), false};
  const Bounds extent = plan_.measures()[measure].extent;
  if (!is_seen) return {Widen(extent, 1e-9), true};
  const Bounds mean = Bounds::Point(track.centre) + track.sum->After(more) / count;
  return {Widen({extent.Clamp(mean.lo), extent.Clamp(mean.hi)}, 1e-9), false};
}

void WalkEstimator::BoundsAfter(size_t number, double more, GroupBounds& out) const {
  out.inputs = groups_[number].keys;
  for (size_t i = 0; i < query_.aggregates.size(); ++i)
    out.inputs.push_back(MeasureAfter(number, i, more));
  if (query_.budget.groups_above > 0)
    out.rows = MeasureAfter(number, query_.aggregates.size(), more).bounds;
}

GroupBounds WalkEstimator::OthersAfter(double more) const {
  // A walk meets a group of r rows with a chance of at least r over the largest weight, which is
  // also the most groups that there can be.
  const double weight = plan_.most_weight();
  const double walks = static_cast<double>(total_.walks()) + more;
  const double rows =
      std::max(weight * std::min(std::log(weight / others_alpha_) / walks, 1.0), 1.0);
  GroupBounds others{std::vector<ValueRange>(query_.keys.size()), {1, rows}};
  for (size_t i = 0; i < query_.aggregates.size(); ++i) {
    const Bounds extent = Widen(plan_.measures()[i].extent, 1e-9);
    const AggregateFunction function = FunctionOf(i);
    others.inputs.push_back(function == kCount ? ValueRange{{0, rows}, false}
                            : function == kSum ? ValueRange{extent * Bounds{0, rows}}
                                               : ValueRange{extent});
  }
  return others;
}

void WalkEstimator::Frame(const std::vector<GroupBounds>& bounds) {
  double passing_rows = 0;
  for (const GroupBounds& group : bounds) passing_rows += std::max(group.rows.lo, 0.0);
  judge_.Frame(bounds, estimates_, passing_rows);
}

WalkEstimator::Need WalkEstimator::Predict() {
  if (!query_.budget.error || !Judge::CanJudge(query_)) return {kInfinity, kInfinity};
  Frame(estimates_);
  double more = 0;
  GroupBounds bounds;
  for (size_t i = 0; i < groups_.size() && more < kInfinity; ++i) {
    if (i % 64 == 0) Checkpoint();
    more = Enough(more, [&](double walks) {
      BoundsAfter(i, walks, bounds);
      if (judge_.Of(bounds) != Standing::kOpen) return true;
      if (walks == more) limited_by_ = judge_.Obstacle(bounds);
      return false;
    });
  }
  if (is_complete()) return {more, more};
  const double dismissed = !judge_.MayDismiss() ? kInfinity : Enough(more, [&](double walks) {
    return judge_.OfOthers(OthersAfter(walks)) != Standing::kOpen;
  });
  // A group that is met once in as many walks again takes about this many to be bounded.
  const double error = std::max(query_.budget.error->relative, 0.01);
  const double met = static_cast<double>(total_.walks()) * 10 / (error * error);
  if (std::min(dismissed, met) > more) limited_by_ = "the list of groups";
  return {more, std::max(more, std::min(dismissed, met))};
}

double WalkEstimator::ErrorAfter(double more) const {
  std::vector<GroupBounds> bounds(groups_.size());
  for (size_t i = 0; i < bounds.size(); ++i) BoundsAfter(i, more, bounds[i]);
  return bounds.empty() ? kInfinity : judge_.WidestError(bounds);
}

std::optional<std::vector<uint32_t>> WalkEstimator::List(bool precisely) {
  Frame(bounds_);
  const auto standings = Judge::CanJudge(query_) ? judge_.Settle(bounds_, precisely) : std::nullopt;
  if (!standings) return std::nullopt;
  std::vector<uint32_t> listed;
  unlisted_rows_ = 0;
  for (uint32_t i = 0; i < bounds_.size(); ++i) {
    if ((*standings)[i] == Standing::kListed) listed.push_back(i);
    if ((*standings)[i] == Standing::kWaived)
      unlisted_rows_ = std::max(unlisted_rows_, bounds_[i].rows.hi);
  }
  if (is_complete()) return listed;
  const GroupBounds others = OthersAfter(0);
  const Standing standing = judge_.OfOthers(others);
  if (standing == Standing::kWaived) unlisted_rows_ = std::max(unlisted_rows_, others.rows.hi);
  return standing == Standing::kOpen ? std::nullopt : std::optional(listed);
}

Answer WalkEstimator::Estimate(std::span<const uint32_t> listed, bool is_settled) const {
  std::vector<Vector> inputs;
  for (size_t i = 0; i < query_.keys.size(); ++i)
    inputs.push_back(listed.empty() ? Vector(query_.keys[i]->type, 0)
                                    : total_.keys()[i].Take(listed));
  std::vector<EstimatedGroup> groups;
  for (const uint32_t i : listed) groups.push_back({i, &bounds_[i], &estimates_[i]});
  for (const Aggregate& aggregate : query_.aggregates)
    inputs.push_back(Vector::Repeat(Value::Null(aggregate.type), listed.size()));
  Answer answer = EstimatedAnswer(query_, std::move(inputs), groups, judge_, is_settled);
  QueryInfo& info = answer.info;
  info.guarantee = total_.walks() > 0 ? Guarantee::kProbabilistic : Guarantee::kDeterministic;
  if (total_.walks() > 0) info.confidence = query_.budget.confidence;
  info.all_groups = unlisted_rows_ == 0;
  info.unlisted_group_rows = static_cast<uint64_t>(std::min(unlisted_rows_, 0x1p63));
  info.limited_by = limited_by_;
  return answer;
}

std::optional<Answer> WalkEstimator::Final() {
  const auto listed = query_.budget.error ? List(true) : std::nullopt;
  return listed ? std::optional(Estimate(*listed, true)) : std::nullopt;
}

Answer WalkEstimator::SoFar() {
  const bool cuts = !query_.keys.empty() && (query_.limit || query_.offset > 0);
  const bool selects =
      query_.having != nullptr || judge_.ranks() || (cuts && !Judge::CanJudge(query_));
  std::optional<std::vector<uint32_t>> listed = selects ? List(false) : std::nullopt;
  const bool is_proven = listed.has_value();
  if (!is_proven) {
    Frame(bounds_);
    listed.emplace(groups_.size());
    std::iota(listed->begin(), listed->end(), 0);
    unlisted_rows_ = is_complete() ? 0 : OthersAfter(0).rows.hi;
  }
  Answer answer = Estimate(*listed, is_proven);
  if (selects && !is_proven) answer.info.all_groups = false;
  answer.info.is_final = answer.info.budget_met = false;
  return answer;
}

}  // namespace circa
