#include "runtime/sample/sample_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <tuple>

#include "base/paced.h"
#include "expression/quantile.h"
#include "runtime/sample/pools.h"
#include "runtime/stored/bias.h"
#include "storage/stored_sample.h"

namespace circa {
namespace {

// What the filter leaves of a column's range.
ValueRange PassingRange(const AggregatePlan& plan, int column) {
  const OrdinalSet* ordinals = plan.filter.OrdinalsOf(column);
  if (ordinals == nullptr) return {};
  const Domain& domain = *DomainOf(plan.table(), column);
  ValueRange range{Bounds::Empty(), ordinals->Contains(domain.size())};
  const OrdinalSet values = Intersect(*ordinals, {0, domain.size() - 1});
  if (values.empty()) return range;
  const std::array ends = {values.ranges().front().first, values.ranges().back().last};
  const Vector limits = domain.Values(ends);
  range.bounds = Hull(RangeOfValue(limits.At(0)).bounds, RangeOfValue(limits.At(1)).bounds);
  return range;
}

MeasureRange RangeIn(const AggregatePlan& plan, const Measure& measure, size_t segment,
                     std::span<const ValueRange> columns, bool one_whole_group) {
  const Verdict verdict = measure.filter ? measure.filter->VerdictOn(segment) : Verdict::kAll;
  if (verdict == Verdict::kNone) return {Bounds::Empty()};
  const bool unfiltered = one_whole_group && verdict == Verdict::kAll;
  if (measure.argument == nullptr) return {Bounds::Point(1), unfiltered};

  const ValueRange range = RangeOf(*measure.argument, columns);
  MeasureRange result{range.bounds, unfiltered && !range.may_be_null};
  const Node& node = plan.program[measure.node];
  if (node.kind == NodeKind::kLookup && node.is_integer()) {
    const Bounds stored{static_cast<double>(node.range.lo), static_cast<double>(node.range.hi)};
    const Bounds listed = stored / Bounds::Point(UnitsPerOne(measure.argument->type));
    result.values = Intersect(result.values, Widen(listed, 1e-15));
  }
  if (unfiltered && measure.column >= 0 && (measure.min || measure.max) && !range.bounds.empty()) {
    const ColumnChunk& chunk = plan.table().segments[segment]->columns[measure.column];
    if (!chunk.has_exact_statistics()) return result;
    result.least = RangeOfValue(chunk.min).bounds;
    result.greatest = RangeOfValue(chunk.max).bounds;
  }
  return result;
}

// The width of the range of what a row adds to the measure's sum.
double WidthOf(const MeasureRange& range) {
  if (range.values.empty()) return 0;
  const Bounds added = range.every_row ? range.values : Hull(range.values, Bounds::Point(0));
  return added.hi - added.lo;
}

double MedianByRows(const SamplePlan& sample, size_t measure) {
  std::vector<std::pair<double, uint64_t>> widths;
  uint64_t rows = 0;
  for (const Stratum& stratum : sample.strata) {
    const double width = WidthOf(stratum.measures[measure]);
    if (width == 0 || !stratum.is_bounded) continue;
    widths.emplace_back(width, stratum.rows);
    rows += widths.back().second;
  }
  std::ranges::sort(widths);
  uint64_t below = 0;
  for (const auto& [width, count] : widths) {
    below += count;
    if (2 * below >= rows) return width;
  }
  return 1;
}

// Rates follow the widest range, to the nearest power of two.
void AssignTiers(SamplePlan& sample) {
  std::vector<double> widths(sample.strata.size(), 1);
  for (size_t i = 0; i < sample.plan.measures.list.size(); ++i) {
    if (!sample.plan.measures.list[i].moments) continue;
    const double typical = MedianByRows(sample, i);
    for (size_t s = 0; s < widths.size(); ++s) {
      widths[s] = std::max(widths[s], WidthOf(sample.strata[s].measures[i]) / typical);
    }
  }
  constexpr double kHighestRate = 1 << 20;
  for (size_t s = 0; s < widths.size(); ++s) {
    const double rate = std::exp2(std::round(std::log2(std::min(widths[s], kHighestRate))));
    const auto tier = sample.stored != nullptr ? sample.tier_rates.end()
                                               : std::ranges::find(sample.tier_rates, rate);
    sample.strata[s].tier = tier - sample.tier_rates.begin();
    if (tier == sample.tier_rates.end()) sample.tier_rates.push_back(rate);
  }
}

void ListStrata(SamplePlan& sample) {
  const AggregatePlan& plan = sample.plan;
  std::vector<ValueRange> passing;
  for (const int column : plan.columns) passing.push_back(PassingRange(plan, column));
  std::vector<ValueRange> columns(plan.table().fields.size());
  const auto narrow = [&](std::span<const ValueRange> zones) {
    for (size_t i = 0; i < passing.size(); ++i) {
      const ValueRange& zone = zones[plan.columns[i]];
      const Bounds both = Intersect(zone.bounds, passing[i].bounds);
      columns[plan.columns[i]] = {both.empty() ? Bounds::Empty() : both,
                                  zone.may_be_null && passing[i].may_be_null};
    }
  };
  sample.strata.reserve(plan.scanned.size());
  narrow(plan.program.zones().OfTable());
  for (const Measure& measure : plan.measures.list) {
    sample.extents.push_back(measure.argument == nullptr
                                 ? Bounds::Point(1)
                                 : RangeOf(*measure.argument, columns).bounds);
  }
  const ExpressionPtr bias = sample.stored != nullptr
                                 ? BindBias(sample.stored->record.bias, plan.table().fields)
                                 : nullptr;
  for (const Piece& piece : plan.scanned) {
    narrow(plan.program.zones().OfSegment(piece.segment));
    const bool one_whole_group = plan.filter.VerdictOn(piece.segment) == Verdict::kAll &&
                                 plan.keys[piece.segment].candidates == 1;
    Stratum& stratum = sample.strata.emplace_back(piece.segment);
    const Segment& segment = *plan.table().segments[piece.segment];
    stratum.id = segment.id;
    stratum.rows = segment.rows;
    stratum.omitted = segment.omitted;
    stratum.measures.reserve(plan.measures.list.size() + 1);
    for (const Measure& measure : plan.measures.list) {
      MeasureRange& range = stratum.measures.emplace_back(
          RangeIn(plan, measure, piece.segment, columns, one_whole_group));
      if (IsBias(measure.argument, bias))
        range.values = Intersect(range.values, sample.stored->biases[piece.segment]);
      // Fourth powers of the values' differences must neither overflow nor vanish.
      const double size = measure.moments && !range.values.empty() ? range.values.Magnitude() : 0;
      if (size > 1e50 || (size > 0 && size < 1e-50)) stratum.is_bounded = range.is_bounded = false;
    }
    stratum.measures.push_back({Bounds::Point(1), one_whole_group});
  }
}

void ListKeySets(SamplePlan& sample) {
  std::map<const SegmentKeys*, size_t> by_address;
  std::map<std::vector<uint64_t>, size_t> by_ids;
  for (uint32_t i = 0; i < sample.strata.size(); ++i) {
    const SegmentKeys& keys = sample.plan.keys[sample.strata[i].segment];
    const auto [known, is_new] = by_address.try_emplace(&keys);
    if (is_new) {
      std::vector<uint64_t> spelled;
      for (const OrdinalSet& ids : keys.ids) {
        Spend(ids.ranges().size());
        spelled.push_back(ids.ranges().size());
        for (const auto [first, last] : ids.ranges()) spelled.insert(spelled.end(), {first, last});
      }
      known->second = by_ids.try_emplace(std::move(spelled), by_ids.size()).first->second;
      sample.key_sets.resize(by_ids.size());
    }
    sample.key_sets[sample.strata[i].key_set = known->second].push_back(i);
  }
}

// A count that only divides the offset of an average, or scales a drift, hardly shows in a result's
// width, and so does with little of the confidence.
void ShareRisk(SamplePlan& sample) {
  constexpr double kMinorShare = 0.125;
  const BoundQuery& query = sample.plan.query;
  std::vector<double>& shares = sample.risk_shares;
  for (const Total& total : sample.totals)
    shares.push_back(total.power == 0 && !total.is_rank ? kMinorShare : 1);
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    const AggregateFunction function = query.aggregates[i].function;
    const bool is_minor =
        function == AggregateFunction::kSum || function == AggregateFunction::kAvg;
    if (!is_minor && !IsUnsampled(function) && !IsQuantile(function))
      shares[sample.of_aggregate[i].count] = 1;
  }
  if (query.budget.groups_above > 0) shares[sample.rows_total] = 1;
  if (query.budget.method != Method::kDefault) std::ranges::fill(shares, 1);
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
}

void ListTotals(SamplePlan& sample) {
  const AggregatePlan& plan = sample.plan;
  constexpr int kWidePlanes = 32;
  const Segment& segment = *plan.table().segments[plan.scanned[0].segment];
  sample.counts_sums = plan.reads_simulated;
  for (const Measure& measure : plan.measures.list) {
    if (plan.query.budget.method != Method::kDefault) break;  // a METHOD reads all planes
    for (const int column : measure.sum ? InputsOf(*measure.argument) : std::vector<int>()) {
      sample.counts_sums = sample.counts_sums || segment.columns[column].codes.width >= kWidePlanes;
    }
  }
  const auto place_of = [&](Total total) {
    const size_t place = std::ranges::find(sample.totals, total) - sample.totals.begin();
    if (place == sample.totals.size()) sample.totals.push_back(total);
    return place;
  };
  for (size_t i = 0; i < plan.query.aggregates.size(); ++i) {
    const AggregateFunction function = plan.query.aggregates[i].function;
    const size_t measure = plan.measures.of_aggregate[i];
    AggregateTotals& totals = sample.of_aggregate.emplace_back();
    if (IsUnsampled(function)) continue;
    if (IsQuantile(function)) {
      totals.first = place_of({.measure = measure, .is_rank = true});
      continue;
    }
    if (function == AggregateFunction::kSum) {
      totals.first = place_of({measure, 1});
      if (!sample.counts_sums) continue;
    }
    const bool counts_rows = plan.measures.list[measure].count.place == 0;
    totals.count = place_of({counts_rows ? sample.rows_measure() : measure});
    if (function == AggregateFunction::kCount || function == AggregateFunction::kSum) continue;
    totals.first = place_of({measure, 1, true});
    if (function != AggregateFunction::kAvg) totals.second = place_of({measure, 2, true});
  }
  if (plan.query.budget.groups_above > 0) sample.rows_total = place_of({sample.rows_measure()});
}

// One of each tier comes first, and then those whose sure bounds are widest. Among equals, any
// number of the first are spread over the table.
void RankStrata(SamplePlan& sample) {
  std::vector<bool> has_first(sample.tier_rates.size());
  std::vector<std::tuple<bool, int, double, size_t>> ranks;
  for (size_t i = 0; i < sample.strata.size(); ++i) {
    const Stratum& stratum = sample.strata[i];
    const double width = sample.tier_rates[stratum.tier] * stratum.rows;
    const double place = static_cast<double>(i) * std::numbers::phi;
    ranks.emplace_back(true, -std::ilogb(1.2 * width), place - std::floor(place), i);
  }
  std::ranges::sort(ranks);
  for (auto& [is_later, width, place, i] : ranks) {
    is_later = has_first[sample.strata[i].tier];
    has_first[sample.strata[i].tier] = true;
  }
  std::ranges::stable_partition(ranks, [](const auto& rank) { return !std::get<0>(rank); });
  for (const auto& rank : ranks) sample.by_priority.push_back(std::get<3>(rank));
}

}  // namespace

bool SamplePlan::IsMostlyBounded() const {
  uint64_t unbounded = 0;
  for (const Stratum& stratum : strata) unbounded += stratum.is_bounded ? 0 : stratum.rows;
  return unbounded * 16 < plan.scanned_rows;
}

SamplePlan::SamplePlan(const AggregatePlan& aggregate_plan, const StoredSample* stored_sample)
    : plan(aggregate_plan), stored(stored_sample) {
  ListStrata(*this);
  AssignTiers(*this);
  ListKeySets(*this);
  ListTotals(*this);
  ShareRisk(*this);
  RankStrata(*this);
  if (stored == nullptr) ListKins(*this);
  // Following a group through a round takes as long as scanning this many rows.
  const uint64_t upkeep = 3000 + 40 * ExpectedPools(*this) * totals.size();
  most_groups = std::clamp<uint64_t>(plan.scanned_rows / 10 / upkeep, 8, 2048);
  if (stored != nullptr) most_groups = std::max(most_groups, 2 * strata.size());
}

}  // namespace circa
