#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "expression/range.h"
#include "runtime/estimate/group_bounds.h"
#include "runtime/sample/classical_tracker.h"
#include "runtime/sample/total_tracker.h"
#include "stats/quantile_sequence.h"

namespace circa {

// The level at which a group's bounds shrink to its estimates.
inline constexpr double kEstimateLevel = kInfinity;

// A measure's cells in a group's row, as numbers. The plan's rows_measure() is served too.
double CountOf(const SamplePlan& plan, size_t measure, const uint64_t* group);
double SumOf(const Measure& measure, const uint64_t* group);

// Follows one group through the rounds, and turns its totals into bounds on its aggregates.
class GroupTracker {
 public:
  // `strata` flags those that may hold the group. All its limits together fail with a chance of at
  // most `alpha`.
  GroupTracker(const SamplePlan& plan, const SampleReader& reader, uint32_t slot,
               std::vector<ValueRange> keys, std::vector<bool> strata, double alpha);

  uint32_t slot() const { return slot_; }
  bool MayBeIn(size_t stratum) const { return strata_[stratum]; }
  bool is_exact() const { return is_exact_; }
  // A retired group keeps its bounds, and later rounds pass over its rows.
  bool is_retired() const { return is_retired_; }
  void Retire() { is_retired_ = true; }

  // cells[i] is the group's row in samples[i], or null. At most `most_unread` of its rows are left.
  void Update(std::span<const StratumSample> samples, std::span<const uint64_t* const> cells,
              double horizon, double most_unread);
  // After Update, takes the round's values of a quantile's measure.
  void UpdateQuantile(size_t aggregate, const QuantileSequence::Rows& rows);
  // Narrows a MIN or a MAX by its value over the rows read.
  void SetExtreme(size_t aggregate, const Value& seen);
  // The same for a distinct count.
  void SetDistinct(size_t aggregate, double seen);

  // Null unless an asymptotic METHOD serves the aggregate. Update gives it the round.
  ClassicalTracker* Classical(size_t aggregate);

  // As TotalTracker::BoundsAt.
  void BoundsAt(double level, GroupBounds& out) const;
  // Widens those bounds by what reading at a precision can hide, taken `margin` times.
  void AddDrift(const PrecisionLevel& precision, double margin, double level,
                GroupBounds& out) const;

 private:
  struct Round {
    std::span<const StratumSample> samples;
    std::span<const uint64_t* const> cells;
  };

  bool MayBeIn(const StratumSample& sample) const {
    if (sample.shape->key_set != Stratum::kSeveralKeySets) return strata_[sample.takes[0].stratum];
    return std::ranges::any_of(sample.takes,
                               [&](const Take& take) { return strata_[take.stratum]; });
  }
  void Recentre(size_t measure, const Round& round);
  void Observe(const Total& total, const Round& round, std::vector<Observation>& out) const;
  double Known(const Total& total) const;
  // Of each limit of one of the plan's totals.
  double AlphaOf(size_t total) const { return alpha_ * plan_->risk_shares[total] / 2; }
  TotalTracker NewTracker(size_t total) const;
  double LikelyDistinct(size_t aggregate, Bounds sure) const;
  // By the totals, and by the query's method.
  ValueRange AggregateAt(size_t aggregate, double level) const;
  ValueRange MethodAt(size_t aggregate, double level) const;

  const SamplePlan* plan_;
  const SampleReader* reader_;
  uint32_t slot_;
  double alpha_;
  std::vector<bool> strata_;
  bool is_exact_ = false;
  bool is_retired_ = false;
  double idle_rows_ =
      0;  // in the strata that may hold it and that the last round did not draw from
  std::vector<ValueRange> inputs_;  // the keys, extremes and distinct counts are kept here
  std::vector<double> centres_;     // by measure
  std::vector<bool> has_centre_;
  std::vector<double> sure_counts_;  // by measure: the rows, read or not, that surely count
  std::vector<TotalTracker> totals_;
  std::map<size_t, QuantileSequence> quantiles_;  // by aggregate
  std::map<size_t, ClassicalTracker> classical_;  // likewise
};

}  // namespace circa
