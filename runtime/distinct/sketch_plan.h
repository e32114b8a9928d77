#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/answer.h"
#include "runtime/cost/aggregate_work.h"

namespace circa {

// Their share of the chance of failure. A row sample, which may give the answer too, has the rest.
inline constexpr double kRiskOfSketches = 0.5;

// Whether a sample can hope to see all values that the distinct counts of an aggregation can have.
bool SampleMayCount(const AggregatePlan& plan);

// Which distinct counts of an aggregation are worth estimating from their k smallest hashes, and
// with what k. All else in such a scan is exact. Immutable.
class SketchPlan {
 public:
  SketchPlan(const AggregatePlan& plan, const AggregateWork& work);

  // Why it cannot serve the query. If there is one, the rest means nothing.
  std::string_view obstacle() const { return obstacle_; }
  // Whether its bounds will meet the budget whatever they turn out to be.
  bool is_sure() const { return is_sure_; }
  size_t largest_size() const { return std::ranges::max(sizes_); }
  double error() const { return error_; }
  const RowWork& rates() const { return rates_; }

  // Scans the table. If the bounds miss the budget, the answer is an interim one. Nothing if an
  // expression fails on an estimate.
  std::optional<Answer> Run(uint64_t seed) const;

 private:
  void ChooseSizes(const AggregateWork& work);
  bool ReadsSketch(const ExpressionPtr& expression) const;
  // Leaves the judge only what depends on an estimate.
  void Narrow();

  const AggregatePlan& plan_;
  BoundQuery judged_;
  std::string_view obstacle_;
  std::vector<size_t> sizes_;  // as Sketching has them
  double error_ = 0;
  double risk_ = 0;  // of each estimate
  bool is_sure_ = false;
  RowWork rates_;
};

}  // namespace circa
