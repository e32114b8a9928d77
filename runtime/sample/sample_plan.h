#pragma once

#include <cstddef>
#include <cstdint>

#include <vector>

#include "base/bounds.h"
#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/bits/precision_plan.h"

namespace circa {

struct StoredSample;

// What is known beforehand of one measure in one stratum, over the rows that count for it.
struct MeasureRange {
  Bounds values = Bounds::Point(1);  // empty if no row counts
  bool every_row = false;            // all rows count, and are of one group
  // Bounds on its least and greatest value, if those surely count, and are of one group.
  Bounds least;
  Bounds greatest;
  bool is_bounded = true;  // if not, no sample says anything of its sum
};

// A segment that has to be scanned.
struct Stratum {
  static constexpr size_t kSeveralKeySets = SIZE_MAX;  // only of a kin

  size_t segment = 0;
  // Strata of one tier have about the same range, and are sampled at the same rate.
  size_t tier = 0;
  bool is_bounded = true;              // whether all its measures are
  std::vector<MeasureRange> measures;  // and last, one for the rows themselves
  size_t kin = 0;                      // its place in SamplePlan::kins
  size_t key_set = 0;                  // and in SamplePlan::key_sets
  // The segment's, so that planning a round need not visit each.
  uint64_t id = 0;
  uint32_t rows = 0;
  uint32_t omitted = 0;
};

// A total that is bounded for each group: of (x − centre)^power over the rows that count for a
// measure, where the centre is 0 or a value near the group's mean.
struct Total {
  size_t measure = 0;
  int power = 0;
  bool is_centred = false;
  // Instead, of [x ≤ t] − fraction at a quantile t. This only sets the bets of its
  // QuantileSequence.
  bool is_rank = false;

  bool operator==(const Total&) const = default;
};

// Places in SamplePlan::totals.
struct AggregateTotals {
  size_t count = 0;
  size_t first = 0;
  size_t second = 0;
};

// What sampling an aggregation needs beyond scanning it. Immutable.
struct SamplePlan {
  // `stored_sample` is the one whose table the plan reads, or null.
  explicit SamplePlan(const AggregatePlan& aggregate_plan,
                      const StoredSample* stored_sample = nullptr);

  // Strata without bounds are read whole, which in a sample takes longer than in a scan.
  bool IsMostlyBounded() const;

  size_t rows_measure() const { return plan.measures.list.size(); }

  const AggregatePlan& plan;
  // If set, strata may run out before their rows do, and each is the tier of its own number.
  const StoredSample* stored;
  std::vector<Stratum> strata;
  // Strata that are so alike that a round may add them up together. Each has the ranges of them
  // all. There are none if the rows' own weights are needed.
  std::vector<Stratum> kins;
  // Each lists strata that may hold the same groups.
  std::vector<std::vector<uint32_t>> key_sets;
  std::vector<double> tier_rates;  // relative to that of a typical stratum
  std::vector<Total> totals;
  std::vector<double> risk_shares;  // of each total in a group's chance of failure
  std::vector<AggregateTotals> of_aggregate;
  // Whether sums have a total of their count too, which bounds their drift. It takes some of the
  // confidence, so only sums of wide columns have one.
  bool counts_sums = false;
  size_t rows_total = 0;        // only with GROUPS ABOVE
  std::vector<Bounds> extents;  // of each measure's values in the whole table
  size_t most_groups = 0;       // that are worth following one by one
  // The strata, from the one that a tight budget can least do without.
  std::vector<size_t> by_priority;
};

}  // namespace circa
