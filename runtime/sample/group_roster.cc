#include "runtime/sample/group_roster.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/paced.h"
#include "expression/quantile.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/sample/value_feed.h"

namespace circa {
namespace {

// Shares of the chance of failure. A bound's width grows only with the logarithm of its share.
constexpr double kSideShare = 1.0 / 32;
constexpr double kNewcomersShare = 0.75;  // of what is unspent, while more groups may come

// Shares that add up to 1. Small groups get more, unless all should get the same.
std::vector<double> SharesOf(const Partial& total, std::span<const uint32_t> slots, bool even) {
  const double even_part = even ? 1 : 0.1;
  std::vector<double> shares;
  for (const uint32_t slot : slots)
    shares.push_back(1 / (1 + static_cast<double>(*total.Group(slot))));
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares)
    share = std::lerp(share / sum, 1 / static_cast<double>(slots.size()), even_part);
  return shares;
}

double ShareAfter(double share, double horizon) { return (share + horizon) / (1 + horizon); }

uint64_t RowsOf(const Partial& partial) {
  uint64_t rows = 0;
  for (size_t slot = 0; slot < partial.slots(); ++slot) rows += *partial.Group(slot);
  return rows;
}

}  // namespace

GroupRoster::GroupRoster(const SamplePlan& plan, const SampleReader& reader, bool all_count,
                         double risk_share)
    : plan_(plan),
      reader_(reader),
      all_count_(all_count),
      unspent_alpha_((1 - plan.plan.query.budget.confidence) * risk_share),
      tracked_candidates_(plan.key_sets.size()),
      open_strata_(plan.strata.size()) {
  const BoundQuery& query = plan.plan.query;
  if (reader.level() != nullptr && !reader.level()->random.empty())
    unspent_alpha_ *= 1 - PrecisionLevel::kRandomShare;
  if (query.keys.empty()) return;
  others_alpha_ = unspent_alpha_ * kSideShare;
  unspent_alpha_ -= others_alpha_;
  if (query.budget.groups_above > 0) {
    passing_rows_.emplace(others_alpha_ / 2);
    unspent_alpha_ -= others_alpha_;
  }
}

std::vector<uint32_t> GroupRoster::Newcomers() {
  const Partial& total = reader_.total();
  tracker_of_slot_.resize(total.slots(), -1);
  untracked_ = plan_.plan.query.keys.empty() ? std::vector<uint32_t>{0} : total.Groups();

  const size_t groups = untracked_.size();
  std::erase_if(untracked_, [&](uint32_t slot) { return tracker_of_slot_[slot] >= 0; });
  const auto rows_of = [&](uint32_t slot) { return *total.Group(slot); };

  uint64_t enough = 0;
  size_t room = untracked_.size();
  if (most_followed_ && groups > *most_followed_) {
    room = *most_followed_ - std::min(*most_followed_, tracked_.size());
    // Half of it is left for the groups that later rounds show to be large.
    room = std::min(reader_.rounds() <= 1 ? (room + 1) / 2 : room, untracked_.size());
    std::vector<uint64_t> sizes(untracked_.size());
    std::ranges::transform(untracked_, sizes.begin(), rows_of);
    if (room > 0) {
      std::ranges::nth_element(sizes, sizes.begin() + static_cast<ptrdiff_t>(room) - 1,
                               std::greater<>());
      enough = sizes[room - 1];
    }
  } else if (!most_followed_ && groups > plan_.most_groups) {
    constexpr uint64_t kFewestRows = 8;
    enough = std::max(kFewestRows, RowsOf(total) / plan_.most_groups);
  }
  std::vector<uint32_t> newcomers;
  for (const uint64_t least : {enough + 1, enough}) {
    std::erase_if(untracked_, [&](uint32_t slot) {
      if (rows_of(slot) < least || newcomers.size() == room) return false;
      tracker_of_slot_[slot] = static_cast<int>(tracked_.size() + newcomers.size());
      newcomers.push_back(slot);
      return true;
    });
  }
  return newcomers;
}

Guarantee GroupRoster::guarantee() const {
  const bool is_sure = plan_.plan.query.budget.confidence >= 1 || reader_.cost().rows == 0;
  if (is_sure) return Guarantee::kDeterministic;
  for (size_t i = 0; i < plan_.of_aggregate.size(); ++i) {
    if (ClassicalTracker::Serves(plan_.plan, i)) return Guarantee::kAsymptotic;
  }
  return Guarantee::kProbabilistic;
}

double GroupRoster::MostUnread(double seen, double level) const {
  if (others_alpha_ == 0 || reader_.cost().rows == 0) return reader_.unread();
  const double share = ShareAfter(reader_.ShareRead(), level);
  const auto rows = static_cast<double>(plan_.plan.table().rows);
  const double untouched = level == 0 ? reader_.untouched() : 0;
  return std::floor(
      std::min(reader_.unread(), untouched + UnreadRowsLimit(seen, share, rows, others_alpha_)));
}

std::vector<std::vector<bool>> GroupRoster::Locate(std::span<const uint32_t> slots) {
  const AggregatePlan& plan = plan_.plan;
  std::vector<std::vector<bool>> strata(slots.size(), std::vector<bool>(plan_.strata.size(), true));
  open_strata_.assign(plan_.strata.size(), false);
  is_complete_ = untracked_.empty();
  for (size_t set = 0; set < plan_.key_sets.size(); ++set) {
    const std::vector<uint32_t>& members = plan_.key_sets[set];
    const SegmentKeys& keys = plan.keys[plan_.strata[members[0]].segment];
    PacedFor(slots.size(), [&](size_t group) {
      if (keys.MayHold(plan.grouping, reader_.total().index().PackedKey(slots[group]))) {
        ++tracked_candidates_[set];
      } else {
        PacedForEach(members, [&](uint32_t i) { strata[group][i] = false; });
      }
    });
    if (tracked_candidates_[set] >= keys.candidates) continue;
    for (const uint32_t i : members) {
      open_strata_[i] = reader_.Unread(i) > 0;
      is_complete_ = is_complete_ && !open_strata_[i];
    }
  }
  return strata;
}

void GroupRoster::Admit(std::span<const uint32_t> slots) {
  const AggregatePlan& plan = plan_.plan;
  std::vector<std::vector<bool>> strata = Locate(slots);
  if (slots.empty()) return;

  // Bonferroni's shares are even, and have nothing set aside where no other group can exist.
  const bool is_classical = IsAsymptotic(plan.query.budget.method);
  if (is_classical && is_complete_ && tracked_.empty())
    unspent_alpha_ += std::exchange(others_alpha_, 0);
  const double alpha = unspent_alpha_ * (is_complete_ ? 1 : kNewcomersShare);
  unspent_alpha_ -= alpha;
  const std::vector<Vector> keys = KeyValues(plan, reader_.total(), slots);
  const std::vector<double> shares = SharesOf(reader_.total(), slots, !all_count_ || is_classical);
  tracked_.reserve(tracked_.size() + slots.size());
  for (size_t group = 0; group < slots.size(); ++group) {
    Checkpoint();
    std::vector<ValueRange> ranges;
    for (const Vector& key : keys) ranges.push_back(RangeOfValue(key.At(group)));
    tracked_.emplace_back(plan_, reader_, slots[group], std::move(ranges), std::move(strata[group]),
                          alpha * shares[group]);
  }
}

bool GroupRoster::CanRetire() const {
  constexpr uint64_t kMostIds = 1 << 16;
  const Grouping& grouping = plan_.plan.grouping;
  return grouping.is_packed && grouping.ids <= kMostIds && !passing_rows_;
}

void GroupRoster::Retire(std::span<const size_t> settled) {
  const Partial& total = reader_.total();
  uint64_t spared = 0;
  for (const size_t i : settled) spared += *total.Group(tracked_[i].slot());
  // In a stored sample it spares whole strata.
  if (wanted_.empty() && plan_.stored == nullptr && 2 * spared < RowsOf(total)) return;
  wanted_.resize(static_cast<size_t>(plan_.plan.grouping.ids), 1);
  for (const size_t i : settled) {
    tracked_[i].Retire();
    wanted_[total.index().PackedKey(tracked_[i].slot())] = 0;
  }
}

void GroupRoster::Update(std::span<const StratumSample> samples, double horizon,
                         std::span<const double> own_horizons) {
  const size_t first_newcomer = tracked_.size();
  Admit(Newcomers());
  std::vector<const uint64_t*> cells(tracked_.size() * samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    if (samples[i].rows == 0) continue;
    Checkpoint();
    const Partial& partial = *samples[i].partial;
    for (size_t slot = 0; slot < partial.slots(); ++slot) {
      if (*partial.Group(slot) == 0) continue;
      const int tracker = tracker_of_slot_[samples[i].slots[slot]];
      if (tracker >= 0) cells[tracker * samples.size() + i] = partial.Group(slot);
    }
  }
  std::vector<uint32_t> slots;
  for (size_t i = 0; i < tracked_.size(); ++i) {
    slots.push_back(tracked_[i].slot());
    if (tracked_[i].is_retired()) continue;
    Checkpoint();
    tracked_[i].Update(
        samples, std::span(cells).subspan(i * samples.size(), samples.size()),
        i < own_horizons.size() ? own_horizons[i] : horizon,
        others_alpha_ == 0
            ? kInfinity
            : MostUnread(static_cast<double>(*reader_.total().Group(slots.back())), 0));
  }
  const ValueFeed feed{plan_.plan, reader_.total(),  samples,
                       tracked_,   tracker_of_slot_, first_newcomer};
  const std::vector<Aggregate>& aggregates = plan_.plan.query.aggregates;
  for (size_t i = 0; i < aggregates.size(); ++i) {
    if (IsQuantile(aggregates[i].function)) feed.UpdateQuantile(i);
    if (ClassicalTracker::Serves(plan_.plan, i)) feed.UpdateClassical(i);
    if (!IsUnsampled(aggregates[i].function)) continue;
    const Vector seen = AggregateValues(plan_.plan, i, reader_.total(), slots);
    for (size_t group = 0; group < slots.size(); ++group) {
      if (tracked_[group].is_retired()) continue;
      IsDistinct(aggregates[i].function) ? tracked_[group].SetDistinct(i, seen.At(group).ToDouble())
                                         : tracked_[group].SetExtreme(i, seen.At(group));
    }
  }
  if (passing_rows_) UpdatePassingRows(samples, horizon);
}

void GroupRoster::UpdatePassingRows(std::span<const StratumSample> samples, double horizon) {
  std::vector<Observation> observations;
  for (const StratumSample& sample : samples) {
    if (sample.rows == sample.unread) continue;
    const Verdict verdict = plan_.plan.filter.VerdictOn(sample.shape->segment);
    observations.push_back({&sample,
                            {verdict == Verdict::kAll ? 1.0 : 0.0, 1},
                            sample.rows == 0 ? 0 : static_cast<double>(RowsOf(*sample.partial)),
                            1});
  }
  passing_rows_->Update(reader_, static_cast<double>(RowsOf(reader_.total())), observations,
                        horizon);
}

double GroupRoster::PassingRowsAt(double level) const {
  return passing_rows_ ? passing_rows_->BoundsAt(reader_, level).lo : 0;
}

GroupBounds GroupRoster::OthersAt(double level) const {
  const AggregatePlan& plan = plan_.plan;
  const Partial& total = reader_.total();
  const double share_read = reader_.ShareRead();
  double seen = 0;
  for (const uint32_t slot : untracked_)
    seen = std::max(seen, static_cast<double>(*total.Group(slot)));
  if (level > 0 && share_read > 0) seen *= ShareAfter(share_read, level) / share_read;
  const double unread = MostUnread(seen, level);

  GroupBounds others{std::vector<ValueRange>(plan.query.keys.size()),
                     {1, std::max(1.0, seen + unread)}};
  for (size_t i = 0; i < plan.query.aggregates.size(); ++i) {
    const AggregateFunction function = plan.query.aggregates[i].function;
    const size_t index = plan.measures.of_aggregate[i];
    const Measure& measure = plan.measures.list[index];
    ValueRange range{plan_.extents[index], measure.count.place != 0};
    if (function == AggregateFunction::kCount) {
      range = {{0, others.rows.hi}, false};
    } else if (IsDistinct(function)) {
      range = {{0, std::min(others.rows.hi, plan.measures.DistinctOf(i).most_values)}, false};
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
      if (reader_.level() != nullptr)
        known = known + reader_.level()->drifts[index] * Bounds::Point(seen);
      range.bounds = Widen(known + values * Bounds::Point(unread), 1e-9);
    } else if (function == AggregateFunction::kAvg || IsQuantile(function)) {
      range.bounds = Widen(range.bounds, 1e-9);
    } else if (!IsExtreme(function)) {
      range = {{0, kInfinity}, true};
    }
    others.inputs.push_back(range);
  }
  return others;
}

}  // namespace circa
