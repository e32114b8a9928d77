#pragma once

#include <functional>
#include <optional>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/bits/precision_plan.h"
#include "runtime/cost/work_sheet.h"

namespace circa {

// How many of `groups` equal ones appear among that many rows.
double GroupsSeen(double groups, double rows);

// Predicts the work of an aggregation. Immutable.
class AggregateWork {
 public:
  // `storage` gives the simulated memory's part at a precision, which may be null. It may be empty.
  using Storage = std::function<std::optional<StorageCost>(const Precision*)>;
  AggregateWork(const AggregatePlan& plan, Storage storage);

  double density() const { return outlook_.density; }
  const RowWork& exact() const { return exact_; }
  // Without `precision`, it reads all planes.
  RowWork Scan(bool in_sample, const Precision* precision,
               std::span<const size_t> sketch_sizes = {}) const;
  // Of a scan that passes over nearly all rows for their keys.
  RowWork Keys() const;

  // The groups among that many rows that pass, if all are as large.
  double GroupsAmong(double passed) const;
  // The most values that a group of the average size can be expected to have.
  double ValuesPerGroup(const DistinctMeasure& distinct) const;
  // Whether there may be so many that the scan is a small part of the work.
  bool MayHaveManyGroups() const;
  // Of starting a scan of that many rows, and of merging its states.
  Work Upkeep(double rows) const;
  Work Merging(double rows, double groups) const;
  // Of turning groups into a result.
  Work Shaping(double groups) const;

 private:
  void AddKeys(WorkSheet& sheet) const;
  void AddByMasks(std::span<const uint8_t> on_planes, bool in_sample, WorkSheet& sheet) const;
  void AddDistinct(const DistinctMeasure& distinct, size_t sketch_size, bool in_sample,
                   WorkSheet& sheet) const;
  void AddByRows(bool in_sample, WorkSheet& sheet) const;

  const AggregatePlan& plan_;
  Storage storage_;
  ScanOutlook outlook_;
  double possible_groups_ = 1;
  RowWork exact_;
};

struct SampleWork {
  explicit SampleWork(const AggregateWork& work)
      : rows(work.Scan(true, nullptr)), keys(work.Keys()) {}

  RowWork rows;
  RowWork keys;
};

// The settings of the bits dial, and the work of a scan at each.
struct Precisions {
  Precisions(const AggregatePlan& aggregation, const AggregateWork& work, bool in_sample)
      : plan(aggregation, in_sample) {
    for (const PrecisionLevel& level : plan.levels)
      rates.push_back(work.Scan(in_sample, &level.precision));
  }

  Precisions(const AggregatePlan& aggregation, const AggregateWork& work,
             const PrecisionLevel& only)
      : plan(aggregation, only), rates{work.exact()} {}

  PrecisionPlan plan;
  std::vector<RowWork> rates;
};

}  // namespace circa
