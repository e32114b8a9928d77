#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/time_zone.h"
#include "planner/statement.h"
#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/sample/sample_plan.h"
#include "runtime/selection.h"
#include "storage/table.h"

namespace circa {

// A SELECT compiled for one snapshot of its table, which it keeps alive. It holds no results.
// Safe to run from many threads.
class QueryPlan {
 public:
  QueryPlan(const ParsedStatement& statement, std::shared_ptr<const Table> table,
            std::vector<Value> parameters, TimeZone zone);

  // Whether compiling the same statement for these would give the same plan.
  bool Serves(const Table& table, const std::vector<Value>& parameters, const TimeZone& zone) const;

  const Table& table() const { return *table_; }
  const TimeZone& zone() const { return zone_; }
  const BoundQuery& query() const { return query_; }
  const std::shared_ptr<const std::vector<ResultColumn>>& Columns(bool with_intervals) const {
    return columns_[with_intervals ? 1 : 0];
  }

  Answer RunExactly(bool with_intervals) const;
  // Null if the query cannot be sampled.
  const SamplePlan* Sampling() const;
  // Null if its top planes cannot bound it.
  const PrecisionPlan* Refining(bool streams) const;

 private:
  std::shared_ptr<const Table> table_;
  std::vector<Value> parameters_;
  TimeZone zone_;
  BoundQuery query_;
  std::array<std::shared_ptr<const std::vector<ResultColumn>>, 2> columns_;
  std::optional<SelectionPlan> selection_;
  std::optional<AggregatePlan> aggregation_;
  mutable std::once_flag sampling_once_;
  mutable std::optional<SamplePlan> sampling_;
  mutable std::once_flag refining_once_;
  mutable std::optional<PrecisionPlan> refining_;
};

}  // namespace circa
