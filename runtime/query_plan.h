#pragma once

#include <memory>

#include <optional>
#include <vector>

#include "base/lazy.h"
#include "planner/bound_query.h"
#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/cost/aggregate_work.h"
#include "runtime/cost/experience.h"
#include "runtime/cost/selection_work.h"
#include "runtime/distinct/sketch_plan.h"
#include "runtime/hybrid/placed_query.h"
#include "runtime/sample/sample_plan.h"
#include "runtime/selection.h"
#include "storage/table.h"

namespace circa {

// How well the statistics alone bound an aggregation.
struct StatisticsOutlook {
  explicit StatisticsOutlook(const SamplePlan& plan);

  bool meets_budget = false;
  double error = kInfinity;
};

// A SELECT compiled for one snapshot of its table, which it keeps alive. It holds no results.
// Safe to run from many threads.
class QueryPlan {
 public:
  // The query has one relation, which is stored. `replica` is that table's, or null.
  explicit QueryPlan(BoundQuery query, std::shared_ptr<const Replica> replica = nullptr);

  const Table& table() const { return *table_; }
  const BoundQuery& query() const { return query_; }

  // One of the two is null.
  const SelectionPlan* selection() const { return selection_ ? &*selection_ : nullptr; }
  const AggregatePlan* aggregation() const { return aggregation_ ? &*aggregation_ : nullptr; }

  // Each is made on first use, for the kind of query that it serves.
  const SelectionWork& selection_work() const { return selection_work_.Get(*selection_); }
  const AggregateWork& work() const { return work_.Get(*aggregation_, storage_); }
  const SamplePlan& sampling() const { return sampling_.Get(*aggregation_, stored_); }
  const SampleWork& sample_work() const { return sample_work_.Get(work()); }
  const SketchPlan& sketch() const { return sketch_.Get(*aggregation_, work()); }
  const StatisticsOutlook& statistics() const { return statistics_.Get(sampling()); }
  // A sample needs an exact filter. On approximate memory, the one precision is what that gives.
  const Precisions& precisions(bool in_sample) const {
    if (damage_) return precisions_[0].Get(*aggregation_, work(), *damage_);
    return precisions_[in_sample ? 1 : 0].Get(*aggregation_, work(), in_sample);
  }

  // Whether the aggregates can read a placed column's approximate copy, and the plan that does.
  bool has_twin() const { return placed_ && placed_->is_tolerant(); }
  const QueryPlan& twin() const;
  // Of such a twin, or else null.
  const PrecisionLevel* damage() const { return damage_ ? &*damage_ : nullptr; }

  // Why the table's stored sample of that number is not tried, if it is not, and else the same
  // query on it.
  std::string_view ObstacleToSample(size_t sample) const { return sample_obstacles_[sample]; }
  const QueryPlan& OnSample(size_t sample) const;
  double SamplesTried() const;

  // What earlier runs under a time or an energy budget found.
  Experience& experience() const { return experience_; }

 private:
  struct Twin {
    explicit Twin(const QueryPlan& precise);
    Twin(const QueryPlan& whole, const StoredSample& sample);
    std::unique_ptr<const QueryPlan> plan;
  };
  QueryPlan(const QueryPlan& precise, const PlacedQuery& placed);

  std::shared_ptr<const Table> table_;
  std::shared_ptr<const Replica> replica_;

  BoundQuery query_;

  std::optional<SelectionPlan> selection_;
  std::optional<AggregatePlan> aggregation_;
  std::optional<PlacedQuery> placed_;
  AggregateWork::Storage storage_;
  std::optional<PrecisionLevel> damage_;
  Lazy<Twin> twin_;
  std::vector<std::string_view> sample_obstacles_;
  std::vector<Lazy<Twin>> on_samples_;
  const StoredSample* stored_ = nullptr;  // the one that it reads, if any
  Lazy<SelectionWork> selection_work_;
  Lazy<AggregateWork> work_;
  Lazy<SamplePlan> sampling_;
  Lazy<SampleWork> sample_work_;
  Lazy<SketchPlan> sketch_;
  Lazy<StatisticsOutlook> statistics_;
  std::array<Lazy<Precisions>, 2> precisions_;
  mutable Experience experience_;
};

}  // namespace circa
