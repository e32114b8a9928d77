#include "runtime/bits/sure_bounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "expression/quantile.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/bits/drift.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa {
namespace {

// One aggregate of one group, over the rows that surely pass.
struct Reading {
  const Aggregate& aggregate;
  Bounds value;  // empty for NULL
  double count;
  double undecided;  // rows
  Bounds drift;
  Bounds extent;
  double mass;
};

// Covers the worst rounding of adding doubles, in any order.
Bounds WithRounding(const Reading& reading) {
  const AggregateFunction function = reading.aggregate.function;
  if (!IsReal(reading.aggregate.type) || IsExtreme(function) || IsQuantile(function))
    return Widen(reading.value, 1e-15);
  const double share = (reading.count + 32) * 0x1p-51;
  const double magnitude = reading.extent.Magnitude();
  double error = share * std::min(reading.count * magnitude, reading.mass);
  if (function == AggregateFunction::kAvg) error = error / reading.count + 1e-320;
  if (function != AggregateFunction::kSum && function != AggregateFunction::kAvg) {
    const double variance =
        IsDeviation(function) ? reading.value.hi * reading.value.hi : reading.value.hi;
    const double width = reading.extent.hi - reading.extent.lo;
    error = share * std::min(width * width, reading.count * variance) + 1e-300 +
            magnitude * 0x1p-49 * (std::sqrt(variance) + magnitude * 0x1p-49);
    if (IsDeviation(function)) error = std::min(std::sqrt(error), 2 * error / reading.value.hi);
  }
  return std::isfinite(error) ? reading.value + Bounds{-error, error} : Bounds{};
}

// From a sample of `count` values: the likely value for all rows that is hardest on a relative
// budget. If `is_wary`, values of both signs may cancel further than the sample shows.
Bounds Extrapolate(AggregateFunction function, Bounds seen, double count, Bounds extent,
                   double scale, bool is_wary) {
  Bounds likely = seen;
  if (function == AggregateFunction::kMin) likely.lo = extent.lo;
  if (function == AggregateFunction::kMax) likely.hi = extent.hi;
  const bool is_sum = function == AggregateFunction::kSum;
  if (is_wary && (is_sum || function == AggregateFunction::kAvg || IsQuantile(function)) &&
      extent.lo < 0 && extent.hi > 0) {
    const double noise =
        std::min(-extent.lo, extent.hi) * 3 * (is_sum ? std::sqrt(count) : 1 / std::sqrt(count));
    likely = seen + Bounds{-noise, noise};
  }
  return seen.finite() ? Bounds::Point(likely.Clamp(0) * (is_sum ? scale : 1)) : seen;
}

ValueRange Bound(const Reading& reading) {
  const AggregateFunction function = reading.aggregate.function;
  const double open = reading.undecided;
  if (function == AggregateFunction::kCount) return {{reading.count, reading.count + open}, false};
  const bool may_grow = open > 0 && !reading.extent.empty();
  const Bounds added = may_grow ? reading.extent * Bounds::Point(open) : Bounds::Point(0);
  if (reading.value.empty()) {
    if (!may_grow) return {Bounds::Empty(), true};
    return {Widen(Hull(reading.extent, added), 1e-9), true};
  }
  Bounds bounds =
      WithDrift(function, reading.aggregate.type, WithRounding(reading),
                Bounds::Point(reading.count), reading.drift, reading.extent.Magnitude());
  if (function == AggregateFunction::kSum) {
    bounds = bounds + Widen(Hull(added, Bounds::Point(0)), 1e-9);
    return {UnlessOverflowing(bounds, reading.aggregate.type), false};
  }
  if (may_grow) {
    // An average moves one way as undecided rows join it, so none and all are its extremes.
    const Bounds with_all = (bounds * Bounds::Point(reading.count) + Widen(added, 1e-9)) /
                            Bounds::Point(reading.count + open);
    bounds = Widen(Hull(bounds, with_all), 1e-15);
  }
  return {bounds, false};
}

}  // namespace

SureBounds::SureBounds(const PrecisionPlan& plan, const PrecisionLevel& level,
                       const Scanned& scanned, double scale, double margin) {
  const BoundQuery& query = plan.plan.query;
  const Partial& passed = scanned.passed;
  slots = ResultGroups(plan.plan, passed);
  std::vector<uint64_t> undecided(passed.slots());
  if (scanned.undecided) {
    Partial possible(plan.plan.grouping, CountingLayout(), 0);
    possible.Merge(*scanned.undecided);
    std::vector<uint32_t> places;
    possible.Merge(passed, &places);
    for (const uint32_t slot : slots) {
      uint64_t& rows = *possible.Group(query.keys.empty() ? 0 : places[slot]);
      undecided[slot] = std::exchange(rows, 0) - *passed.Group(slot);
    }
    for (const uint32_t slot : possible.Groups())
      unlisted_rows = std::max(unlisted_rows, *possible.Group(slot));
  }
  const std::vector<Vector> values = GroupValues(plan.plan, passed, slots);
  groups.resize(slots.size());
  for (size_t row = 0; row < slots.size(); ++row) {
    if (row % 64 == 63) Checkpoint();
    std::vector<ValueRange>& inputs = groups[row].inputs;
    for (const Vector& column : values) inputs.push_back(RangeOfValue(column.At(row)));
    for (size_t i = 0; i < query.aggregates.size(); ++i) {
      const Aggregate& aggregate = query.aggregates[i];
      const size_t measure = plan.plan.measures.of_aggregate[i];
      ValueRange& range = inputs[query.keys.size() + i];
      const uint64_t count = passed.Group(slots[row])[plan.plan.measures.list[measure].count.place];
      if (scale != 1 && !range.bounds.empty()) {
        // A placement is there to be read, so its trial gets the benefit of the doubt.
        range.bounds = Extrapolate(aggregate.function, range.bounds, static_cast<double>(count),
                                   plan.extents[measure], scale, !plan.plan.reads_simulated);
      }
      range =
          Bound({aggregate, range.bounds, static_cast<double>(count) * scale,
                 static_cast<double>(undecided[slots[row]]) * scale * margin,
                 level.DriftOf(measure, aggregate.function, static_cast<double>(count) * scale) *
                     Bounds::Point(margin),
                 plan.extents[measure], plan.masses[measure]});
    }
  }
}

void SureBounds::SetExact(const AggregatePlan& plan, const Partial& passed,
                          std::span<const uint32_t> exact) {
  std::vector<size_t> places(passed.slots(), SIZE_MAX);
  for (size_t i = 0; i < slots.size(); ++i) places[slots[i]] = i;
  std::vector<GroupBounds> known = ExactBounds(GroupValues(plan, passed, exact), exact.size());
  for (size_t row = 0; row < exact.size(); ++row) {
    const size_t place = std::min(places[exact[row]], slots.size());
    if (place == slots.size()) {
      slots.push_back(exact[row]);
      groups.emplace_back();
    }
    groups[place] = std::move(known[row]);
  }
  unlisted_rows = 0;
}

std::vector<GroupBounds> MiddlesOf(std::span<const GroupBounds> groups) {
  std::vector<GroupBounds> middles(groups.begin(), groups.end());
  for (GroupBounds& group : middles) {
    for (ValueRange& range : group.inputs) {
      if (range.bounds.finite())
        range.bounds = Bounds::Point(std::midpoint(range.bounds.lo, range.bounds.hi));
    }
  }
  return middles;
}

}  // namespace circa
