#include "runtime/distinct/sketch_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "circa/error.h"
#include "planner/limits.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/table_scan.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/scan/stripes.h"
#include "stats/minimum_values.h"

namespace circa {
namespace {

// A smaller sketch than this error needs would be no quicker.
constexpr double kLargestError = 0.1;

// Replaces the sketched counts in `values` by estimates, and narrows the groups' bounds on them.
void Estimate(const DistinctSet& set, const DistinctMeasure& distinct, double risk,
              const Partial& partial, std::span<const uint32_t> slots, const Measure& rows,
              size_t input, Vector& values, std::span<GroupBounds> bounds) {
  ForEachInParallel(std::min<size_t>(slots.size(), 2), [&](size_t half) {
    for (size_t row = half; row < slots.size(); row += 2) {
      if (slots[row] >= set.sketches().size()) continue;
      Checkpoint();
      const SmallestHashes& sketch = set.sketches()[slots[row]];
      const std::vector<uint64_t> hashes = sketch.List();
      auto estimate = static_cast<double>(hashes.size());
      Bounds limits = Bounds::Point(estimate);
      if (hashes.size() == sketch.k()) {
        const double kth = ShareOfHash(hashes.back());
        const auto counted = static_cast<double>(partial.Group(slots[row])[rows.count.place]);
        const Bounds sure{estimate, std::min(distinct.most_values, counted)};
        const Bounds likely = DistinctLimitsFromKth(sketch.k(), kth, risk);
        limits = {sure.Clamp(likely.lo), sure.Clamp(likely.hi)};
        estimate = limits.Clamp(std::round(DistinctFromKth(sketch.k(), kth)));
        bounds[row].is_exact = false;
      }
      values.SetInteger(row, static_cast<int64_t>(estimate));
      bounds[row].inputs[input] = {limits, false};
    }
  });
}

}  // namespace

bool SampleMayCount(const AggregatePlan& plan) {
  constexpr double kRowsPerValue = 4096;
  return std::ranges::all_of(plan.measures.exact.distincts, [&](const DistinctMeasure& distinct) {
    return distinct.most_values * kRowsPerValue <= static_cast<double>(plan.scanned_rows);
  });
}

SketchPlan::SketchPlan(const AggregatePlan& plan, const AggregateWork& work)
    : plan_(plan), judged_(plan.query), sizes_(plan.measures.exact.distincts.size()) {
  if (!judged_.budget.error) judged_.budget.error = {.relative = kApproximateError};
  judged_.budget.groups_above = 0;
  if (work.MayHaveManyGroups()) {
    obstacle_ = "there may be too many groups for sketches to pay";
    return;
  }
  // What the result asks for is known only once it is known what is sketched.
  is_sure_ = true;
  ChooseSizes(work);
  Narrow();
  if (!is_sure_) ChooseSizes(work);
  if (largest_size() == 0) {
    obstacle_ = "there are too few values for a sketch to pay";
  } else if (!is_sure_ && !Judge::CanJudge(judged_)) {
    obstacle_ = "bounds cannot settle these outputs or this order";
  }
  rates_ = work.Scan(false, nullptr, sizes_);
}

void SketchPlan::ChooseSizes(const AggregateWork& work) {
  const Budget& budget = plan_.query.budget;
  const ErrorBudget error = judged_.budget.error.value_or(ErrorBudget{});
  const double risk =
      (1 - budget.confidence) * kRiskOfSketches / static_cast<double>(sizes_.size());
  // Only a group with at least k rows has an estimate.
  const auto fewest = static_cast<double>(MinimumValuesFor(kLargestError, risk));
  const double groups = std::min(static_cast<double>(plan_.grouping.ids),
                                 static_cast<double>(plan_.table().rows) / fewest);
  risk_ = risk / std::max(groups, 1.0);
  for (size_t i = 0; i < plan_.query.aggregates.size(); ++i) {
    const Aggregate& aggregate = plan_.query.aggregates[i];
    if (!IsDistinct(aggregate.function)) continue;
    const DistinctMeasure& distinct = plan_.measures.DistinctOf(i);
    size_t& size = sizes_[plan_.measures.distinct_of[i]];
    const bool may_estimate =
        (budget.error || budget.is_limited() || aggregate.is_approximate) && (is_sure_ || size > 0);
    // Rounding to whole numbers takes a little of the error, and an expression is given half.
    const double share = (is_sure_ ? 0.99 : 0.49) *
                         std::min(std::max({error.relative, error.of_max,
                                            error.absolute / std::max(distinct.most_values, 1.0)}),
                                  kLargestError);
    const uint64_t k = MinimumValuesFor(share, risk_);
    // A bitmap that is quick to clear is as quick as a sketch, and far quicker on few values.
    const uint64_t few_bits = std::max<uint64_t>(1 << 18, 8 * plan_.scanned_rows);
    const bool is_cheap =
        distinct.has_bitmap() && (distinct.bits <= few_bits || distinct.is_listed_text());
    const bool is_recorded = distinct.is_listed_text() && !plan_.summarised.empty();
    size = may_estimate && !is_cheap && !is_recorded &&
                   4 * static_cast<double>(k) < work.ValuesPerGroup(distinct)
               ? k
               : 0;
    if (size > 0) error_ = std::max(error_, share);
  }
}

bool SketchPlan::ReadsSketch(const ExpressionPtr& expression) const {
  const BoundQuery& query = plan_.query;
  return expression != nullptr && std::ranges::any_of(InputsOf(*expression), [&](size_t input) {
           if (input < query.keys.size()) return false;
           const size_t i = input - query.keys.size();
           return IsDistinct(query.aggregates[i].function) &&
                  sizes_[plan_.measures.distinct_of[i]] > 0;
         });
}

void SketchPlan::Narrow() {
  const bool cuts = !judged_.keys.empty() && (judged_.limit || judged_.offset > 0);
  const bool selects = judged_.criterion != nullptr || ReadsSketch(judged_.having) ||
                       (cuts && std::ranges::any_of(judged_.order, [&](const OrderKey& key) {
                          return ReadsSketch(key.expression);
                        }));
  is_sure_ = !selects;
  if (!selects) {
    judged_.having = nullptr;
    judged_.order.clear();
    judged_.limit.reset();
    judged_.offset = 0;
    ErrorBudget& error = judged_.budget.error.emplace(judged_.budget.error.value_or(ErrorBudget{}));
    // The largest value may be in a row that is cut, but no row's own is larger than what counts.
    error.relative = std::max(error.relative, std::exchange(error.of_max, 0));
  }
  for (OutputColumn& output : judged_.outputs) {
    if (!ReadsSketch(output.expression)) output.expression = MakeConstant(Value::Integer(0));
    is_sure_ = is_sure_ && output.expression->children.empty();
  }
}

std::optional<Answer> SketchPlan::Run(uint64_t seed) const {
  const BoundQuery& query = plan_.query;
  const Sketching sketching{sizes_, seed};
  ScanCost cost;
  const Partial all = AggregateTable(plan_, nullptr, cost, &sketching).passed;
  const std::vector<uint32_t> slots = ResultGroups(plan_, all);
  std::vector<Vector> inputs = GroupValues(plan_, all, slots);
  std::vector<GroupBounds> bounds = ExactBounds(inputs, slots.size());
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    const size_t input = query.keys.size() + i;
    if (!IsDistinct(query.aggregates[i].function)) continue;
    const DistinctMeasure& distinct = plan_.measures.DistinctOf(i);
    Estimate(all.Distinct(plan_.measures.distinct_of[i]), distinct, risk_, all, slots,
             plan_.measures.list[distinct.measure], input, inputs[input], bounds);
  }

  Judge judge(judged_);
  const std::vector<GroupBounds> estimates = ExactBounds(inputs, slots.size());
  judge.Frame(bounds, estimates, 0);
  judge.Join(plan_, all, slots, estimates);
  const auto standings = judge.Settle(bounds);
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < slots.size(); ++row) {
    if (!standings || (*standings)[row] == Standing::kListed) rows.push_back(row);
  }
  for (Vector& values : inputs) values = values.Take(rows);
  Shape shape(query, false);
  if (standings && judge.ranks()) shape.offset = 0;
  Answer answer;
  try {
    answer = ShapeEstimates(
        query, std::move(shape), std::move(inputs), rows.size(), judge.tolerances(),
        [&](size_t output, size_t row) -> std::optional<Bounds> {
          const GroupBounds& group = bounds[rows[row]];
          if (group.is_exact || judged_.outputs[output].expression->op == Op::kConstant)
            return std::nullopt;
          return RangeOf(*query.outputs[output].expression, group.inputs).bounds;
        });
  } catch (const Error&) {
    return std::nullopt;  // only the exact values may raise an error
  }
  QueryInfo& info = answer.info;
  info.guarantee = Guarantee::kProbabilistic;
  info.confidence = query.budget.confidence;
  info.is_final = info.budget_met = standings.has_value();
  info.all_groups = standings || (judged_.having == nullptr && !judge.ranks());
  info.rows_read = plan_.scanned_rows;
  return answer;
}

}  // namespace circa
