#include "runtime/sample/group_roster.h"

#include <algorithm>
#include <cmath>

#include "runtime/aggregate/group_values.h"

namespace circa {
namespace {

// Shares of the chance of failure. A bound's width grows only with the logarithm of its share.
constexpr double kSideShare = 1.0 / 32;
constexpr double kNewcomersShare = 0.75;  // of what is unspent, while more groups may come

}  // namespace

GroupRoster::GroupRoster(const SamplePlan& plan, const SampleReader& reader)
    : plan_(plan),
      reader_(reader),
      unspent_alpha_(1 - plan.plan.query.budget.confidence),
      tracked_candidates_(plan.strata.size()),
      open_strata_(plan.strata.size()) {
  const BoundQuery& query = plan.plan.query;
  if (query.keys.empty()) return;
  others_alpha_ = unspent_alpha_ * kSideShare;
  unspent_alpha_ -= others_alpha_;
  if (query.budget.groups_above > 0) {
    passing_rows_.emplace(others_alpha_ / 2, plan.tier_rates.size());
    unspent_alpha_ -= others_alpha_;
  }
}

std::vector<uint32_t> GroupRoster::Newcomers() {
  const Partial& total = reader_.total();
  tracker_of_slot_.resize(total.slots(), -1);
  untracked_ = plan_.plan.query.keys.empty() ? std::vector<uint32_t>{0} : total.Groups();
  uint64_t rows = 0;
  for (const uint32_t slot : untracked_) rows += *total.Group(slot);
  constexpr uint64_t kFewestRows = 8;
  const uint64_t enough =
      untracked_.size() <= plan_.most_groups ? 0 : std::max(kFewestRows, rows / plan_.most_groups);
  std::vector<uint32_t> newcomers;
  std::erase_if(untracked_, [&](uint32_t slot) {
    if (tracker_of_slot_[slot] < 0 && *total.Group(slot) >= enough) {
      tracker_of_slot_[slot] = static_cast<int>(tracked_.size() + newcomers.size());
      newcomers.push_back(slot);
    }
    return tracker_of_slot_[slot] >= 0;
  });
  return newcomers;
}

void GroupRoster::Admit(std::span<const uint32_t> slots) {
  const AggregatePlan& plan = plan_.plan;
  std::vector<std::vector<bool>> strata(slots.size(), std::vector<bool>(plan_.strata.size(), true));
  is_complete_ = untracked_.empty();
  for (size_t i = 0; i < plan_.strata.size(); ++i) {
    const SegmentKeys& keys = plan.keys[plan_.strata[i].segment];
    for (size_t group = 0; group < slots.size(); ++group) {
      const bool held =
          keys.MayHold(plan.grouping, reader_.total().index().PackedKey(slots[group]));
      strata[group][i] = held;
      tracked_candidates_[i] += held ? 1 : 0;
    }
    open_strata_[i] = reader_.Unread(i) > 0 && tracked_candidates_[i] < keys.candidates;
    is_complete_ = is_complete_ && !open_strata_[i];
  }
  if (slots.empty()) return;

  const double alpha = unspent_alpha_ * (is_complete_ ? 1 : kNewcomersShare);
  unspent_alpha_ -= alpha;
  const std::vector<Vector> keys = KeyValues(plan, reader_.total(), slots);
  tracked_.reserve(tracked_.size() + slots.size());
  for (size_t group = 0; group < slots.size(); ++group) {
    std::vector<ValueRange> ranges;
    for (const Vector& key : keys) ranges.push_back(RangeOfValue(key.At(group)));
    tracked_.emplace_back(plan_, reader_, slots[group], std::move(ranges), std::move(strata[group]),
                          alpha / static_cast<double>(slots.size()));
  }
}

void GroupRoster::Update(std::span<const StratumSample> samples, double horizon) {
  Admit(Newcomers());
  std::vector<const uint64_t*> cells(tracked_.size() * samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    const Partial& partial = *samples[i].partial;
    for (size_t slot = 0; slot < partial.slots(); ++slot) {
      if (*partial.Group(slot) == 0) continue;
      const int tracker = tracker_of_slot_[samples[i].slots[slot]];
      if (tracker >= 0) cells[tracker * samples.size() + i] = partial.Group(slot);
    }
  }
  std::vector<uint32_t> slots;
  for (GroupTracker& group : tracked_) {
    group.Update(samples, std::span(cells).subspan(slots.size() * samples.size(), samples.size()),
                 horizon);
    slots.push_back(group.slot());
  }
  const std::vector<Aggregate>& aggregates = plan_.plan.query.aggregates;
  for (size_t i = 0; i < aggregates.size(); ++i) {
    if (!IsExtreme(aggregates[i].function)) continue;
    const Vector seen = AggregateValues(plan_.plan, i, reader_.total(), slots);
    for (size_t group = 0; group < slots.size(); ++group)
      tracked_[group].SetExtreme(i, seen.At(group));
  }
  if (passing_rows_) UpdatePassingRows(samples, horizon);
}

void GroupRoster::UpdatePassingRows(std::span<const StratumSample> samples, double horizon) {
  const auto rows_of = [](const Partial& partial) {
    uint64_t rows = 0;
    for (size_t slot = 0; slot < partial.slots(); ++slot) rows += *partial.Group(slot);
    return static_cast<double>(rows);
  };
  std::vector<Observation> observations;
  for (const StratumSample& sample : samples) {
    if (sample.rows == sample.unread) continue;
    const Verdict verdict = plan_.plan.filter.VerdictOn(plan_.strata[sample.stratum].segment);
    observations.push_back(
        {&sample, {verdict == Verdict::kAll ? 1.0 : 0.0, 1}, rows_of(*sample.partial), 1});
  }
  passing_rows_->Update(plan_, reader_, rows_of(reader_.total()), observations, horizon);
}

double GroupRoster::PassingRowsAt(double level) const {
  return passing_rows_ ? passing_rows_->BoundsAt(reader_, level).lo : 0;
}

GroupBounds GroupRoster::OthersAt(double level) const {
  const AggregatePlan& plan = plan_.plan;
  const Partial& total = reader_.total();
  const double share_read = reader_.ShareRead();
  const double share = std::min(share_read + level, 1.0);
  double seen = 0;
  for (const uint32_t slot : untracked_)
    seen = std::max(seen, static_cast<double>(*total.Group(slot)));
  seen *= share / share_read;
  const double unread = std::floor(std::min(
      reader_.unread(),
      UnreadRowsLimit(seen, share, static_cast<double>(plan.table().rows), others_alpha_)));

  GroupBounds others{std::vector<ValueRange>(plan.query.keys.size()),
                     {1, std::max(1.0, seen + unread)}};
  for (size_t i = 0; i < plan.query.aggregates.size(); ++i) {
    const AggregateFunction function = plan.query.aggregates[i].function;
    const size_t index = plan.measures.of_aggregate[i];
    const Measure& measure = plan.measures.list[index];
    ValueRange range{plan_.extents[index], measure.count.place != 0};
    if (function == AggregateFunction::kCount) {
      range = {{0, others.rows.hi}, false};
    } else if (function == AggregateFunction::kSum) {
      Bounds known = Bounds::Point(0);
      for (const uint32_t slot : untracked_) {
        const double sum = SumOf(measure, total.Group(slot));
        known = std::isnan(sum) ? Bounds{} : Hull(known, Bounds::Point(sum));
      }
      Bounds values = Bounds::Point(0);
      for (size_t s = 0; s < plan_.strata.size(); ++s) {
        if (open_strata_[s]) values = Hull(values, plan_.strata[s].measures[index].values);
      }
      range.bounds = Widen(known + values * Bounds::Point(unread), 1e-9);
    } else if (function == AggregateFunction::kAvg) {
      range.bounds = Widen(range.bounds, 1e-9);
    } else if (!IsExtreme(function)) {
      range = {{0, kInfinity}, true};
    }
    others.inputs.push_back(range);
  }
  return others;
}

}  // namespace circa
