#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/procedure/compiler.h"
#include "runtime/procedure/parts.h"
#include "runtime/subquery/envelope.h"

namespace circa::subquery {

// Compiles the parts of a query with scalar subqueries, as its runs come to need them, and keeps
// the latest. Values are only keys to those: every run works them out anew. Thread-safe.
class SubqueryPlan {
 public:
  SubqueryPlan(BoundQuery query, Compiler compiler);

  const BoundQuery& query() const { return query_; }
  size_t count() const { return query_.subqueries.size(); }
  Type TypeOf(size_t index) const { return types_[index]; }
  // Whether an interval can stand in for that subquery, and the statistics do not answer it.
  bool may_estimate(size_t index) const { return may_estimate_[index]; }
  // Whether sampling it may be quicker than its exact value, and still meet an error budget.
  bool may_gain(size_t index) const { return may_gain_[index]; }
  // Of the largest table that the subquery reads, and that the query itself does.
  uint64_t rows_of(size_t index) const { return rows_[index]; }
  uint64_t outer_rows() const { return outer_rows_; }
  // The query's budget, with that share of what `parts` have left of its limits.
  Budget Left(const Parts& parts, double share) const;

  struct Part {
    ProcedurePtr procedure;
    std::shared_ptr<const BoundQuery> query;   // whose outputs lay out the result
    std::shared_ptr<const Envelope> envelope;  // if the procedure is its scan
  };
  // It gives at most two rows.
  ProcedurePtr Inner(size_t index, const Budget& budget) const;
  // The query, given a constant for each subquery.
  Part Outer(std::span<const ExpressionPtr> values, const Budget& budget) const;
  // Whether narrower ranges for the values that are null would bring the envelope to any error.
  bool Converges(std::span<const ExpressionPtr> values) const;
  // As Outer where some values are null, and lie in their `ranges`.
  Part Enveloped(std::span<const ExpressionPtr> values, std::span<const ValueRange> ranges,
                 const Budget& budget) const;

 private:
  struct Key {
    size_t part = 0;
    std::vector<ExpressionPtr> constants;
    Budget budget;
  };
  Part Cached(Key key, const std::function<Part()>& make) const;

  BoundQuery query_;
  Compiler compiler_;
  std::vector<Type> types_;
  std::vector<bool> may_estimate_;
  std::vector<bool> may_gain_;
  std::vector<uint64_t> rows_;
  uint64_t outer_rows_ = 0;
  uint64_t most_rows_ = 0;

  mutable std::mutex mutex_;
  mutable std::deque<std::pair<Key, Part>> recent_;
};

// Null unless the procedure is one scan of an aggregation, which can be surveyed at little cost.
const AggregatePlan* AggregationOf(const Procedure& procedure);

}  // namespace circa::subquery
