#include "runtime/subquery/subquery_plan.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "planner/query_rewrite.h"
#include "runtime/procedure/derived_tables.h"
#include "runtime/procedure/scan_procedure.h"
#include "runtime/subquery/substitution.h"
#include "runtime/summary/summary_procedure.h"

namespace circa::subquery {
namespace {

// Below this, the parts' fixed costs outweigh a scan.
constexpr uint64_t kFewestRowsToSample = 1 << 19;
constexpr size_t kSparePlans = 32;

// To four binary digits, so that later runs find their plans again.
void RoundDown(std::optional<double>& limit) {
  if (!limit || !std::isnormal(*limit)) return;
  const double step = std::ldexp(1.0, std::ilogb(*limit) - 3);
  limit = std::floor(*limit / step) * step;
}

// Of stored tables, with nothing that has to run before it.
bool IsPlainJoin(const BoundQuery& query) {
  return query.relations.size() > 1 && query.subqueries.empty() &&
         std::ranges::all_of(query.relations,
                             [](const Relation& relation) { return relation.table != nullptr; });
}

}  // namespace

const AggregatePlan* AggregationOf(const Procedure& procedure) {
  const auto* scan = dynamic_cast<const ScanProcedure*>(&ScanBehindSynopses(procedure));
  return scan != nullptr ? scan->plan().aggregation() : nullptr;
}

SubqueryPlan::SubqueryPlan(BoundQuery query, Compiler compiler)
    : query_(std::move(query)),
      compiler_(std::move(compiler)),
      may_estimate_(MayBeEstimated(query_)),
      most_rows_(LargestTable(query_)) {
  for (const Relation& relation : query_.relations)
    outer_rows_ = std::max(outer_rows_, relation.table->rows);

  for (size_t i = 0; i < count(); ++i) {
    types_.push_back(query_.subqueries[i]->outputs[0].expression->type);
    rows_.push_back(LargestTable(*query_.subqueries[i]));
    const ProcedurePtr exact = Inner(i, {.objective = query_.budget.objective});
    const AggregatePlan* scan = AggregationOf(*exact);
    if (scan != nullptr && scan->scanned.empty()) may_estimate_[i] = false;
    // A join that is not one scan multiplies its rows, so even small tables may take long.
    may_gain_.push_back(may_estimate_[i] &&
                        (scan != nullptr ? scan->scanned_rows >= kFewestRowsToSample
                                         : IsPlainJoin(*query_.subqueries[i])));
  }
}

Budget SubqueryPlan::Left(const Parts& parts, double share) const {
  Budget budget = parts.Left(query_.budget, most_rows_, share);
  RoundDown(budget.seconds);
  RoundDown(budget.joules);
  return budget;
}

ProcedurePtr SubqueryPlan::Inner(size_t index, const Budget& budget) const {
  const auto make = [&] {
    BoundQuery inner = *query_.subqueries[index];
    if (!inner.is_aggregation || !inner.keys.empty() || inner.report != nullptr) {
      inner.limit = std::min<uint64_t>(inner.limit.value_or(2), 2);
    }
    inner.budget = budget;
    return Part{compiler_.Compile(std::move(inner))};
  };
  return Cached({index, {}, budget}, make).procedure;
}

SubqueryPlan::Part SubqueryPlan::Outer(std::span<const ExpressionPtr> values,
                                       const Budget& budget) const {
  return Cached({count(), {values.begin(), values.end()}, budget}, [&] {
    auto outer = std::make_shared<BoundQuery>(Substitute(query_, values));
    outer->budget = budget;
    return Part{compiler_.Compile(*outer), outer};
  });
}

bool SubqueryPlan::Converges(std::span<const ExpressionPtr> values) const {
  // It is a matter of the query's shape, so any ranges will do.
  std::vector<ValueRange> ranges;
  for (size_t i = 0; i < count(); ++i)
    ranges.push_back({Bounds::Point(static_cast<double>(100 + i)), false});
  return Envelope(Substitute(query_, values), std::move(ranges), types_).converges();
}

SubqueryPlan::Part SubqueryPlan::Enveloped(std::span<const ExpressionPtr> values,
                                           std::span<const ValueRange> ranges,
                                           const Budget& budget) const {
  Key key = {count() + 1, {values.begin(), values.end()}, budget};
  for (const ValueRange& range : ranges) {
    for (const double part : {range.bounds.lo, range.bounds.hi, range.may_be_null ? 1.0 : 0.0})
      key.constants.push_back(MakeConstant(Value::Real(part)));
  }
  return Cached(std::move(key), [&] {
    BoundQuery outer = Substitute(query_, values);
    outer.budget = budget;
    const auto envelope =
        std::make_shared<const Envelope>(outer, std::vector(ranges.begin(), ranges.end()), types_);
    BoundQuery scan = envelope->scan();
    scan.budget = envelope->judged().budget;
    scan.criterion = envelope;
    return Part{compiler_.Compile(std::move(scan)), {envelope, &envelope->judged()}, envelope};
  });
}

SubqueryPlan::Part SubqueryPlan::Cached(Key key, const std::function<Part()>& make) const {
  std::unique_lock lock(mutex_);
  for (const auto& [known, part] : recent_) {
    if (known.part == key.part && known.budget == key.budget &&
        std::ranges::equal(known.constants, key.constants, SameOrBothNull))
      return part;
  }
  lock.unlock();
  Part part = make();
  lock.lock();
  if (recent_.size() >= 2 * count() + kSparePlans) recent_.pop_front();
  recent_.emplace_back(std::move(key), part);
  return part;
}

}  // namespace circa::subquery
