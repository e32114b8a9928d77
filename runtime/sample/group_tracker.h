#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "expression/range.h"
#include "runtime/sample/total_tracker.h"

namespace circa {

// What is known of a group, in the form in which HAVING and the outputs read it.
struct GroupBounds {
  std::vector<ValueRange> inputs;  // the keys, then the aggregates
  Bounds rows;                     // only with GROUPS ABOVE
  bool is_exact = false;           // all its rows are read
};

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

  // cells[i] is the group's row in samples[i], or null.
  void Update(std::span<const StratumSample> samples, std::span<const uint64_t* const> cells,
              double horizon);
  // Narrows a MIN or a MAX by its value over the rows read.
  void SetExtreme(size_t aggregate, const Value& seen);

  // As TotalTracker::BoundsAt.
  void BoundsAt(double level, GroupBounds& out) const;

 private:
  struct Round {
    std::span<const StratumSample> samples;
    std::span<const uint64_t* const> cells;
  };

  void Recentre(size_t measure, const Round& round);
  void Observe(const Total& total, const Round& round, std::vector<Observation>& out) const;
  double Known(const Total& total) const;
  ValueRange AggregateAt(size_t aggregate, double level) const;

  const SamplePlan* plan_;
  const SampleReader* reader_;
  uint32_t slot_;
  double alpha_;  // of each limit
  std::vector<bool> strata_;
  bool is_exact_ = false;
  bool is_retired_ = false;
  std::vector<ValueRange> inputs_;  // the keys and the extremes are kept here
  std::vector<double> centres_;     // by measure
  std::vector<bool> has_centre_;
  std::vector<TotalTracker> totals_;
};

}  // namespace circa
