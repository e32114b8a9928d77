#include "runtime/shard/draw.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/random.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/sample/group_tracker.h"

namespace circa::shards {
namespace {

// Of an odd number, modulo 2^64.
constexpr uint64_t Inverse(uint64_t odd) {
  uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

// A segment's id fixes its shuffle. Undoing RandomAt makes the ids from one seed consecutive, so
// one number stands for them all.
constexpr uint64_t FamilyOf(uint64_t id) {
  id = (id ^ (id >> 31) ^ (id >> 62)) * Inverse(0x94d049bb133111eb);
  id = (id ^ (id >> 27) ^ (id >> 54)) * Inverse(0xbf58476d1ce4e5b9);
  return ((id ^ (id >> 30) ^ (id >> 60)) * Inverse(0x9e3779b97f4a7c15)) >> 32;
}
static_assert(FamilyOf(RandomAt(7, 0)) == FamilyOf(RandomAt(7, 1000)));

// In the values' own unit, with each counted `weight` times.
Moments Weighted(Moments moments, double unit, double weight) {
  moments.count *= weight;
  moments.pivot *= unit;
  for (double& sum : moments.sums) sum *= weight *= unit;
  return moments;
}

double WeightOf(const StratumSample& stratum) { return stratum.unread / stratum.rows; }

Reach ReachOf(std::span<const StratumSample> strata, size_t measure) {
  const auto range_in = [&](const StratumSample& stratum) {
    const MeasureRange& range = stratum.shape->measures[measure];
    if (stratum.rows == stratum.unread) return Bounds::Empty();
    return range.is_bounded ? range.values : Bounds{};
  };
  Reach reach;
  for (const StratumSample& stratum : strata) {
    const Bounds range = range_in(stratum);
    if (range.empty()) continue;
    reach.values = Hull(reach.values, range);
    if (WeightOf(stratum) > reach.weight && range.finite())
      reach.pivot = std::midpoint(range.lo, range.hi);
    reach.weight = std::max(reach.weight, WeightOf(stratum));
  }
  for (const StratumSample& stratum : strata) {
    const Bounds range = range_in(stratum);
    if (range.empty()) continue;
    const double distance = std::max(range.hi - reach.pivot, reach.pivot - range.lo);
    reach.first = std::max(reach.first, WeightOf(stratum) * distance);
    reach.second = std::max(reach.second, WeightOf(stratum) * distance * distance);
  }
  return reach;
}

void Add(const SamplePlan& plan, size_t aggregate, const StratumSample& stratum,
         const uint64_t* group, Tally& tally) {
  const size_t index = plan.plan.measures.of_aggregate[aggregate];
  const Measure& measure = plan.plan.measures.list[index];
  const double hits = CountOf(plan, index, group);
  if (hits == 0) return;
  Moments values = measure.moments ? LoadCell<Moments>(group + measure.moments->place) : Moments{};
  values.count = hits;
  if (!measure.has_variance) values.sums[2] = values.sums[3] = 0;
  const double unit = measure.moments ? 1 / UnitsPerOne(measure.argument->type) : 1;
  const double weight = WeightOf(stratum);
  tally.seen += hits;
  tally.estimate.Merge(Weighted(values, unit, weight));
  if (stratum.rows < stratum.unread) tally.exposure.Merge(Weighted(values, unit, weight * weight));
}

// Whether every group that the statistics allow in the unread rows has been seen.
bool HasSeenAll(const SamplePlan& plan, const SampleReader& reader) {
  if (plan.plan.query.keys.empty()) return true;
  const std::vector<uint32_t> slots = reader.total().Groups();
  std::set<const SegmentKeys*> open;
  for (size_t i = 0; i < plan.strata.size(); ++i) {
    if (reader.Unread(i) > 0) open.insert(&plan.plan.keys[plan.strata[i].segment]);
  }
  return std::ranges::all_of(open, [&](const SegmentKeys* keys) {
    const auto may_hold = [&](uint32_t slot) {
      return keys->MayHold(plan.plan.grouping, reader.total().index().PackedKey(slot));
    };
    return plan.plan.grouping.is_packed &&
           static_cast<double>(std::ranges::count_if(slots, may_hold)) >= keys->candidates;
  });
}

// The groups that this finds are listed with empty tallies, as only drawn rows may count in those.
void Sweep(const SamplePlan& plan, SampleReader& reader) {
  std::vector<uint8_t> unseen(static_cast<size_t>(plan.plan.grouping.ids), 1);
  for (const uint32_t slot : reader.total().Groups())
    unseen[reader.total().index().PackedKey(slot)] = 0;
  reader.Sweep(unseen, std::vector<bool>(plan.strata.size(), true));
}

}  // namespace

Rows RowsIn(const Answer& answer) {
  Rows rows{answer.rows};
  for (const size_t place : answer.places) rows.columns.push_back(answer.columns[place]);
  return rows;
}

Sample Draw(const SamplePlan& plan, SampleReader& reader, const Draft& draft, bool sweeps) {
  const AggregatePlan& scan = plan.plan;
  const std::span<const StratumSample> strata = reader.ReadRound(draft, {});
  Sample sample{.is_complete = HasSeenAll(plan, reader),
                .most_groups = std::min(
                    static_cast<double>(scan.table().rows),
                    scan.grouping.is_packed ? static_cast<double>(scan.grouping.ids) : kInfinity),
                .least_share = reader.ShareRead()};
  if (sweeps && !std::exchange(sample.is_complete, true)) Sweep(plan, reader);

  const std::vector<uint32_t> slots = ResultGroups(scan, reader.total());
  sample.groups = RowsIn(ExactAnswer(scan, reader.total(), slots, false));
  std::vector<size_t> row_of_slot(reader.total().slots());
  for (size_t row = 0; row < slots.size(); ++row) row_of_slot[slots[row]] = row;
  const size_t aggregates = scan.query.aggregates.size();
  sample.tallies.resize(slots.size() * aggregates);
  std::set<uint64_t> families;
  for (const StratumSample& stratum : strata) {
    families.insert(FamilyOf(scan.table().segments[stratum.shape->segment]->id));
    for (const uint32_t slot : stratum.partial->Groups()) {
      for (size_t i = 0; i < aggregates; ++i)
        Add(plan, i, stratum, stratum.partial->Group(slot),
            sample.tallies[row_of_slot[stratum.slots[slot]] * aggregates + i]);
    }
  }
  sample.shuffles.assign(families.begin(), families.end());
  for (const size_t measure : scan.measures.of_aggregate)
    sample.reaches.push_back(ReachOf(strata, measure));
  return sample;
}

}  // namespace circa::shards
