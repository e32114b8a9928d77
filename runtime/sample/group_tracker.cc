#include "runtime/sample/group_tracker.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "expression/quantile.h"
#include "runtime/bits/drift.h"
#include "runtime/estimate/stored_bounds.h"
#include "stats/moments.h"

namespace circa {
namespace {

// Covers the rounding of sums of doubles, as a share of their size.
constexpr double kRounding = 1e-12;

// The level at which the totals have the bounds that hold whatever was sampled.
constexpr double kSureLevel = -1;

Bounds WithinOrElse(Bounds bounds, Bounds sure) {
  const Bounds both = Intersect(bounds, sure);
  return both.empty() ? sure : both;
}

}  // namespace

double CountOf(const SamplePlan& plan, size_t measure, const uint64_t* group) {
  const bool rows = measure == plan.rows_measure();
  return static_cast<double>(group[rows ? 0 : plan.plan.measures.list[measure].count.place]);
}

double SumOf(const Measure& measure, const uint64_t* group) {
  if (measure.sum->kind == CellKind::kRealSum) return LoadCell<double>(group + measure.sum->place);
  return static_cast<double>(IntegerSum(*measure.sum, group)) / UnitsPerOne(measure.argument->type);
}

GroupTracker::GroupTracker(const SamplePlan& plan, const SampleReader& reader, uint32_t slot,
                           std::vector<ValueRange> keys, std::vector<bool> strata, double alpha)
    : plan_(&plan),
      reader_(&reader),
      slot_(slot),
      alpha_(alpha),
      strata_(std::move(strata)),
      inputs_(std::move(keys)),
      centres_(plan.rows_measure()),
      has_centre_(plan.rows_measure()),
      sure_counts_(plan.rows_measure()) {
  inputs_.resize(inputs_.size() + plan.of_aggregate.size());
  totals_.reserve(plan.totals.size());
  for (size_t i = 0; i < plan.totals.size(); ++i) totals_.push_back(NewTracker(i));

  const BoundQuery& query = plan.plan.query;
  const auto values =
      std::ranges::count_if(query.aggregates, std::not_fn(IsUnsampled), &Aggregate::function) +
      (query.budget.groups_above > 0 ? 1 : 0);
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    if (ClassicalTracker::Serves(plan.plan, i))
      classical_.try_emplace(i, plan, reader, slot, i, strata_,
                             alpha / static_cast<double>(values));
  }
}

TotalTracker GroupTracker::NewTracker(size_t total) const {
  const bool by_ranges =
      plan_->plan.query.budget.method == Method::kHoeffding && !plan_->totals[total].is_rank;
  return TotalTracker(AlphaOf(total), by_ranges ? Inequality::kHoeffding : Inequality::kBernstein);
}

ClassicalTracker* GroupTracker::Classical(size_t aggregate) {
  const auto found = classical_.find(aggregate);
  return found == classical_.end() || is_retired_ ? nullptr : &found->second;
}

double GroupTracker::Known(const Total& total) const {
  const uint64_t* group = reader_->total().Group(slot_);
  if (total.is_rank) return 0;
  const double count = CountOf(*plan_, total.measure, group);
  if (total.power == 0 || count == 0) return count;
  const Measure& measure = plan_->plan.measures.list[total.measure];
  const double centre = total.is_centred ? centres_[total.measure] : 0;
  if (!total.is_centred || !measure.has_variance) return SumOf(measure, group) - centre * count;
  return LoadCell<Moments>(group + measure.moments->place).Around(centre).sums[total.power - 1];
}

void GroupTracker::Observe(const Total& total, const Round& round,
                           std::vector<Observation>& out) const {
  const Measure* measure = total.power > 0 ? &plan_->plan.measures.list[total.measure] : nullptr;
  const double centre = total.is_centred ? centres_[total.measure] : 0;
  const double unit = measure != nullptr ? 1 / UnitsPerOne(measure->argument->type) : 1;
  out.clear();
  for (size_t i = 0; i < round.samples.size(); ++i) {
    const StratumSample& sample = round.samples[i];
    const MeasureRange& range = sample.shape->measures[total.measure];
    if (sample.rows == sample.unread || !MayBeIn(sample) || range.values.empty()) continue;
    Observation seen{&sample, {range.values.lo - centre, range.values.hi - centre}, 0, 1};
    if (total.power == 0) seen.range = Bounds::Point(1);
    if (total.power == 2) seen.range = Square(seen.range);
    if (total.power > 0 && !range.is_bounded) seen.range = {};
    if (!range.every_row) seen.range = Hull(seen.range, Bounds::Point(0));
    if (round.cells[i] != nullptr) seen.hits = CountOf(*plan_, total.measure, round.cells[i]);
    if (total.is_rank) {
      const double q = plan_->plan.measures.list[total.measure].fraction;
      seen = {&sample, {-q, 1 - q}, seen.hits, 0, seen.hits * q * (1 - q)};
    }
    if (measure != nullptr && seen.hits > 0) {
      const auto moments = LoadCell<Moments>(round.cells[i] + measure->moments->place);
      if (total.power == 1) {
        const double offset = moments.sums[0] / seen.hits;
        seen.mean = (moments.pivot * unit - centre) + offset * unit;
        seen.scatter = (moments.sums[1] * (1 + kRounding) - moments.sums[0] * offset) * unit * unit;
      } else {
        const auto sums = moments.Around(centre).sums;
        seen.mean = sums[1] / seen.hits;
        seen.scatter = sums[3] - sums[1] * seen.mean + kRounding * (sums[3] + moments.sums[3]);
      }
      seen.scatter = std::max(seen.scatter, 0.0);
    }
    out.push_back(seen);
  }
}

// Moves the centre to the estimated mean.
void GroupTracker::Recentre(size_t measure, const Round& round) {
  std::vector<Observation> observations;
  const Total total{measure, 1, true};
  centres_[measure] = 0;
  Observe(total, round, observations);
  double sum = Known(total);
  double count = Known({measure});
  for (const Observation& seen : observations) {
    if (seen.hits == 0) continue;
    const double unseen = seen.hits * (seen.sample->unread / seen.sample->rows - 1);
    sum += unseen * seen.mean;
    count += unseen;
  }
  const Bounds extent = plan_->extents[measure];
  if (extent.finite()) centres_[measure] = std::midpoint(extent.lo, extent.hi);
  if (std::isfinite(sum / count)) centres_[measure] = sum / count;
}

void GroupTracker::Update(std::span<const StratumSample> samples,
                          std::span<const uint64_t* const> cells, double horizon,
                          double most_unread) {
  const Round round{samples, cells};
  is_exact_ = std::ranges::all_of(samples, [&](const StratumSample& sample) {
    return sample.rows == sample.unread || !MayBeIn(sample);
  });
  const uint64_t* group = reader_->total().Group(slot_);
  thread_local std::vector<Observation> observations;
  for (size_t i = 0; i < totals_.size(); ++i) {
    const Total& total = plan_->totals[i];
    // Until a round ends with a value seen there is no centre, and so nothing to bet on.
    if (total.is_centred && !has_centre_[total.measure]) {
      if (total.power == 1) Recentre(total.measure, round);
      totals_[i] = NewTracker(i);
    }
    Observe(total, round, observations);
    totals_[i].Update(*reader_, Known(total), observations, horizon, most_unread);
  }
  for (auto& [aggregate, tracker] : classical_) tracker.AddRound(samples, cells);
  // A sample that starts without reading a row has no pilot to spare, and bets on its first rows.
  const bool is_blind = reader_->cost().rows == 0;
  for (size_t i = 0; i < centres_.size(); ++i) {
    sure_counts_[i] = CountOf(*plan_, i, group);
    has_centre_[i] = has_centre_[i] || is_blind || sure_counts_[i] > 0;
  }
  idle_rows_ = 0;
  for (const StratumSample& sample : samples) {
    if (sample.rows > 0 || !MayBeIn(sample)) continue;
    idle_rows_ += sample.unread;
    for (size_t i = 0; i < centres_.size(); ++i)
      sure_counts_[i] += sample.shape->measures[i].every_row ? sample.unread : 0;
  }
}

void GroupTracker::UpdateQuantile(size_t aggregate, const QuantileSequence::Rows& rows) {
  const double fraction = plan_->plan.query.aggregates[aggregate].fraction;
  const size_t ranks = plan_->of_aggregate[aggregate].first;
  QuantileSequence& sequence =
      quantiles_.try_emplace(aggregate, fraction, AlphaOf(ranks)).first->second;
  sequence.Update(rows, totals_[ranks].last_bet(), idle_rows_);
}

void GroupTracker::SetExtreme(size_t aggregate, const Value& seen) {
  const BoundQuery& query = plan_->plan.query;
  const bool is_min = query.aggregates[aggregate].function == AggregateFunction::kMin;
  const size_t measure = plan_->plan.measures.of_aggregate[aggregate];
  // Bounds on the extreme of the values that surely count, and on all values that may.
  ValueRange sure = RangeOfValue(seen);
  Bounds possible = sure.bounds;
  for (size_t i = 0; i < strata_.size(); ++i) {
    if (!strata_[i] || reader_->Unread(i) == 0) continue;
    const MeasureRange& range = plan_->strata[i].measures[measure];
    possible = Hull(possible, range.values);
    const Bounds attained = is_min ? range.least : range.greatest;
    if (attained == Bounds{}) continue;
    const bool better = is_min ? attained.hi < sure.bounds.hi : attained.lo > sure.bounds.lo;
    if (sure.may_be_null || better) sure = {attained, false};
  }
  if (!sure.may_be_null)
    (is_min ? possible.hi : possible.lo) = is_min ? sure.bounds.hi : sure.bounds.lo;
  inputs_[query.keys.size() + aggregate] = {possible, sure.may_be_null};
}

void GroupTracker::SetDistinct(size_t aggregate, double seen) {
  const DistinctMeasure& distinct = plan_->plan.measures.DistinctOf(aggregate);
  double most = seen;
  for (size_t i = 0; i < strata_.size(); ++i) {
    if (strata_[i] && !plan_->strata[i].measures[distinct.measure].values.empty())
      most += reader_->Unread(i);
  }
  inputs_[plan_->plan.query.keys.size() + aggregate] = {
      {seen, std::min(most, distinct.most_values)}, false};
}

// As many values as would show the number seen, if all were equally frequent.
double GroupTracker::LikelyDistinct(size_t aggregate, Bounds sure) const {
  const double read =
      CountOf(*plan_, plan_->plan.measures.of_aggregate[aggregate], reader_->total().Group(slot_));
  const double share = 1 - reader_->unread() / static_cast<double>(plan_->plan.scanned_rows);
  if (read == 0 || share >= 1) return sure.lo;
  Bounds values{sure.lo, sure.Clamp(read / share)};
  while (values.hi - values.lo > std::max(0.5, values.lo / 1024)) {
    const double middle = std::midpoint(values.lo, values.hi);
    const double shown = -middle * std::expm1(read / share / middle * std::log1p(-share));
    (shown < sure.lo ? values.lo : values.hi) = middle;
  }
  return std::round(values.lo);
}

ValueRange GroupTracker::AggregateAt(size_t aggregate, double level) const {
  const AggregateFunction function = plan_->plan.query.aggregates[aggregate].function;
  const AggregateTotals& places = plan_->of_aggregate[aggregate];
  const auto total = [&](size_t place) {
    return level == kSureLevel ? totals_[place].sure() : totals_[place].BoundsAt(*reader_, level);
  };
  if (function == AggregateFunction::kCount) return {total(places.count), false};

  const size_t measure = plan_->plan.measures.of_aggregate[aggregate];
  const double fewest = IsSampleForm(function) ? 2 : 1;
  bool may_be_null = sure_counts_[measure] < fewest;
  if (may_be_null && (is_exact_ || plan_->extents[measure].empty())) return {Bounds::Empty(), true};
  // NULL is the estimate only once some rows have been read in vain.
  may_be_null = may_be_null && (level != kEstimateLevel || reader_->cost().rows > 0);
  if (function == AggregateFunction::kSum) {
    return {UnlessOverflowing(Widen(total(places.first), kRounding),
                              plan_->plan.query.aggregates[aggregate].type),
            may_be_null};
  }

  if (IsQuantile(function)) {
    const QuantileSequence& sequence = quantiles_.at(aggregate);
    const Bounds ranks = total(places.first);
    // The prediction is for ranks among all rows, and the sequence has those of the strata drawn.
    const double drawn = 1 - sequence.idle_rows() / static_cast<double>(plan_->plan.scanned_rows);
    const Bounds found = level == kSureLevel ? Bounds{}
                         : level == 0
                             ? sequence.bounds()
                             : sequence.Around((ranks.hi - ranks.lo) / 2 * std::max(drawn, 1e-9));
    const Bounds bounds = WithinOrElse(found, plan_->extents[measure]);
    // Interpolating between huge values may overflow.
    if (!(bounds.Magnitude() < 1e300) || !HasBounds(plan_->plan.query.aggregates[aggregate].type))
      return {{}, may_be_null};
    return {IsReal(plan_->plan.query.aggregates[aggregate].type) ? bounds : Widen(bounds, 1e-15),
            may_be_null};
  }

  Bounds count = total(places.count);
  count = {std::max(count.lo, fewest), std::max(count.hi, fewest)};
  const Bounds offset = total(places.first) / count;
  if (function == AggregateFunction::kAvg) {
    const Bounds mean = Bounds::Point(centres_[measure]) + offset;
    return {Widen(WithinOrElse(mean, plan_->extents[measure]), kRounding), may_be_null};
  }
  Bounds variance = Widen(total(places.second) / count, kRounding) - Square(offset);
  const Bounds extent = plan_->extents[measure];
  const double half_width = extent.finite() ? (extent.hi - extent.lo) / 2 : kInfinity;
  variance = WithinOrElse(variance, {0, std::max(half_width * half_width, 1e-300)});
  if (IsSampleForm(function)) {
    variance = {variance.lo * count.hi / (count.hi - 1), variance.hi * count.lo / (count.lo - 1)};
  }
  if (IsDeviation(function)) variance = {std::sqrt(variance.lo), std::sqrt(variance.hi)};
  return {Widen(variance, kRounding), may_be_null};
}

ValueRange GroupTracker::MethodAt(size_t aggregate, double level) const {
  const auto tracker = classical_.find(aggregate);
  const auto found = tracker != classical_.end() ? tracker->second.BoundsAt(level) : std::nullopt;
  if (!found) return AggregateAt(aggregate, level);
  const ValueRange range = AggregateAt(aggregate, kSureLevel);
  const Aggregate& bounded = plan_->plan.query.aggregates[aggregate];
  const Bounds limits = Widen(*found, IsQuantile(bounded.function) ? 1e-15 : kRounding);
  if (range.bounds.empty() || !UnlessOverflowing(limits, bounded.type).finite()) return range;
  return {WithinOrElse(limits, range.bounds), range.may_be_null};
}

void GroupTracker::BoundsAt(double level, GroupBounds& out) const {
  const BoundQuery& query = plan_->plan.query;
  out.inputs = inputs_;
  out.is_exact = is_exact_;
  if (query.budget.groups_above > 0)
    out.rows = totals_[plan_->rows_total].BoundsAt(*reader_, level);
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    ValueRange& range = out.inputs[query.keys.size() + i];
    const AggregateFunction function = query.aggregates[i].function;
    if (!IsUnsampled(function)) {
      range = MethodAt(i, level);
    } else if (level == kEstimateLevel && IsDistinct(function)) {
      range.bounds = Bounds::Point(LikelyDistinct(i, range.bounds));

    } else if (level == kEstimateLevel && !range.may_be_null) {
      range.bounds =
          Bounds::Point(function == AggregateFunction::kMin ? range.bounds.hi : range.bounds.lo);
    }
  }
  if (reader_->level() == nullptr) return;
  AddDrift(*reader_->level(), 1, level, out);
  if (level != kEstimateLevel) return;
  for (ValueRange& range : std::span(out.inputs).subspan(query.keys.size())) {
    if (range.bounds.finite())
      range.bounds = Bounds::Point(std::midpoint(range.bounds.lo, range.bounds.hi));
  }
}

void GroupTracker::AddDrift(const PrecisionLevel& precision, double margin, double level,
                            GroupBounds& out) const {
  const BoundQuery& query = plan_->plan.query;
  out.is_exact = false;
  const uint64_t* group = reader_->total().Group(slot_);
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    const size_t measure = plan_->plan.measures.of_aggregate[i];
    const Aggregate& aggregate = query.aggregates[i];
    Bounds count{CountOf(*plan_, measure, group), static_cast<double>(plan_->plan.table().rows)};
    const bool has_count = aggregate.function == AggregateFunction::kSum
                               ? plan_->counts_sums
                               : !IsExtreme(aggregate.function) && !IsQuantile(aggregate.function);
    if (has_count) {
      count = totals_[plan_->of_aggregate[i].count].BoundsAt(*reader_, level);
    }
    const Bounds drift = precision.DriftOf(measure, aggregate.function, count.lo);
    // Without any bound, the value that was read is the estimate.
    if (level == kEstimateLevel && margin == 1 && !drift.finite()) continue;
    Bounds& bounds = out.inputs[query.keys.size() + i].bounds;
    bounds = WithDrift(aggregate.function, aggregate.type, bounds, count,
                       drift * Bounds::Point(margin), plan_->extents[measure].Magnitude());
  }
}

}  // namespace circa
