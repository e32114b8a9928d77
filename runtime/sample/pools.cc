#include "runtime/sample/pools.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "stats/sort_tagged.h"

namespace circa {
namespace {

// The ranges in which kin have to be alike: of their measures, and of their keys' ids.
void ListRanges(const SamplePlan& plan, const Stratum& stratum, std::vector<Bounds>& ranges) {
  ranges.clear();
  for (const MeasureRange& measure : stratum.measures) ranges.push_back(measure.values);
  for (const OrdinalSet& ids : plan.plan.keys[stratum.segment].ids) {
    ranges.push_back(ids.empty() ? Bounds::Empty()
                                 : Bounds{static_cast<double>(ids.ranges().front().first),
                                          static_cast<double>(ids.ranges().back().last) + 1});
  }
}

struct Family {
  std::vector<Bounds> hulls;
  std::vector<double> narrowest;

  // Takes the ranges in, unless that would widen one of them, or of its own, by much.
  bool Admit(std::span<const Bounds> ranges) {
    constexpr double kMostWidening = 1.5;
    for (size_t i = 0; i < ranges.size(); ++i) {
      const Bounds hull = Hull(hulls[i], ranges[i]);
      const double least = std::min(narrowest[i], ranges[i].hi - ranges[i].lo);
      if (!hull.empty() && !(hull.hi - hull.lo <= kMostWidening * least)) return false;
    }
    for (size_t i = 0; i < ranges.size(); ++i) {
      hulls[i] = Hull(hulls[i], ranges[i]);
      narrowest[i] = std::min(narrowest[i], ranges[i].hi - ranges[i].lo);
    }
    return true;
  }
};

bool MayBeKin(const SamplePlan& plan, const Stratum& a, const Stratum& b) {
  // Where all rows of a stratum are of one group, that need not be the other's.
  const auto agree = [&](const MeasureRange& x, const MeasureRange& y) {
    return x.every_row == y.every_row && (!x.every_row || plan.plan.query.keys.empty());
  };
  return a.tier == b.tier && a.is_bounded && b.is_bounded &&
         plan.plan.filter.VerdictOn(a.segment) == plan.plan.filter.VerdictOn(b.segment) &&
         std::ranges::equal(a.measures, b.measures, agree);
}

// By kin, then by weight, and then as they were. Strata that are read to their ends count exactly,
// whatever their kin, and come last. Returns where each kin's takes end.
std::vector<size_t> SortTakes(const SamplePlan& plan, std::span<Take> takes) {
  const auto kin_of = [&](const Take& take) {
    return take.rows == take.unread ? plan.kins.size() : take.kin;
  };
  std::vector<Tagged> drawn;
  drawn.reserve(takes.size());
  std::vector<size_t> places(plan.kins.size() + 1);
  for (uint32_t i = 0; i < takes.size(); ++i) {
    if (takes[i].rows > 0) drawn.push_back({takes[i].weight(), i});
    ++places[kin_of(takes[i])];
  }
  SortTagged(drawn);
  std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
  const std::vector<Take> unsorted(takes.begin(), takes.end());
  for (const Take& take : unsorted) {
    if (take.rows == 0) takes[places[kin_of(take)]++] = take;
  }
  for (const auto [weight, i] : drawn) takes[places[kin_of(unsorted[i])]++] = unsorted[i];
  return places;
}

}  // namespace

void ListKins(SamplePlan& plan) {
  constexpr size_t kMostTried = 12;
  if (plan.plan.query.budget.method != Method::kDefault) return;
  std::vector<Family> families;
  std::vector<Bounds> ranges;
  for (Stratum& stratum : plan.strata) {
    ListRanges(plan, stratum, ranges);
    stratum.kin = families.size();
    for (size_t back = 1; back <= std::min(families.size(), kMostTried); ++back) {
      // The first are as likely to fit as the last.
      const size_t i = back % 2 == 1 ? back / 2 : families.size() - back / 2;
      if (!MayBeKin(plan, stratum, plan.kins[i]) || !families[i].Admit(ranges)) continue;
      stratum.kin = i;
      if (plan.kins[i].key_set != stratum.key_set) plan.kins[i].key_set = Stratum::kSeveralKeySets;
      for (size_t k = 0; k < stratum.measures.size(); ++k)
        plan.kins[i].measures[k].values = families[i].hulls[k];
      break;
    }
    if (stratum.kin < families.size()) continue;
    plan.kins.push_back(stratum);
    Family& family = families.emplace_back(ranges);
    for (const Bounds& range : ranges) family.narrowest.push_back(range.hi - range.lo);
  }
}

size_t ExpectedPools(const SamplePlan& plan) {
  return plan.kins.empty() ? plan.strata.size()
                           : std::min(plan.strata.size(), 2 * plan.kins.size() + 4);
}

void Pool(const SamplePlan& plan, std::span<Take> takes, double tolerance,
          std::vector<StratumSample>& samples) {
  const bool pools = tolerance >= 0 && !plan.kins.empty();
  double largest = 0;
  for (const Take& take : takes) largest = std::max(largest, take.unread);
  const std::vector<size_t> kin_ends = pools ? SortTakes(plan, takes) : std::vector<size_t>();
  samples.clear();
  samples.reserve(pools ? ExpectedPools(plan) : takes.size());
  for (size_t begin = 0, end = 0; begin < takes.size(); begin = end) {
    const Take& first = takes[begin];
    const size_t last = pools ? *std::ranges::upper_bound(kin_ends, begin) : begin + 1;
    const double most =
        first.weight() * (1 + std::min(2 * tolerance * std::sqrt(largest / first.unread), 0.25));
    double unread = 0;
    double rows = 0;
    do {
      unread += takes[end].unread;
      rows += takes[end].rows;
      ++end;
    } while (end < last && takes[end].weight() <= most);
    StratumSample& sample = samples.emplace_back(takes.subspan(begin, end - begin));
    sample.unread = unread;
    sample.rows = rows;
    const Stratum& stratum = plan.strata[first.stratum];
    sample.shape = end - begin > 1 ? &plan.kins[stratum.kin] : &stratum;
    if (sample.rows == 0) continue;
    const double weight = sample.unread / sample.rows;
    sample.skew = std::max(weight - first.weight(), takes[end - 1].weight() - weight);
  }
}

}  // namespace circa
