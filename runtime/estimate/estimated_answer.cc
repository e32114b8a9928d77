#include "runtime/estimate/estimated_answer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "expression/evaluate.h"
#include "expression/node.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa {
namespace {

bool IsEstimate(const EstimatedGroup& group) {
  return group.bounds != nullptr && !group.bounds->is_exact;
}

bool HasEstimate(const EstimatedGroup& group, size_t input, Type type) {
  return HasBounds(type) && IsEstimate(group) && !group.estimates->inputs[input].may_be_null &&
         group.estimates->inputs[input].bounds.finite();
}

void SetEstimates(std::span<const EstimatedGroup> groups, size_t input, Vector& values) {
  for (size_t row = 0; row < groups.size(); ++row) {
    if (!HasEstimate(groups[row], input, values.type)) continue;
    const Bounds estimate = groups[row].estimates->inputs[input].bounds;
    const Bounds limits = StoredBounds(groups[row].bounds->inputs[input].bounds, values.type);
    SetStored(values, row,
              limits.Clamp(std::midpoint(estimate.lo, estimate.hi) * UnitsPerOne(values.type)));
  }
}

// Turns an output's values into a value, a lower limit and an upper one.
std::array<Vector, 3> WithLimits(size_t output, Vector values, Tolerance tolerance,
                                 const OutputBounds& bounds_of) {
  Vector lower = values;
  Vector upper = values;
  for (size_t row = 0; row < values.size; ++row) {
    if (row % 64 == 0) Checkpoint();
    const std::optional<Bounds> bounds = bounds_of(output, row);
    if (!bounds) continue;
    if (!HasBounds(values.type)) {
      lower.SetNull(row);
      upper.SetNull(row);
      continue;
    }
    if (bounds->empty()) continue;
    const Bounds limits = StoredBounds(*bounds, values.type);
    SetStored(lower, row, limits.lo);
    SetStored(upper, row, limits.hi);
    if (values.IsNull(row)) continue;
    const Bounds answers = StoredAnswers(*bounds, values.type, tolerance);
    SetStored(values, row, (answers.empty() ? limits : answers).Clamp(StoredAt(values, row)));
  }
  return {std::move(values), std::move(lower), std::move(upper)};
}

}  // namespace

Answer ShapeEstimates(const BoundQuery& query, Shape shape, std::vector<Vector> inputs, size_t rows,
                      std::span<const Tolerance> tolerances, const OutputBounds& bounds_of) {
  shape.outputs.clear();
  for (size_t i = 0; i < query.outputs.size(); ++i) {
    const ExpressionPtr& output = query.outputs[i].expression;
    if (!ReadsAggregate(*output, query)) {
      shape.outputs.push_back(output);
      continue;
    }
    // The three become inputs.
    const size_t value = shape.outputs.size();
    for (Vector& part :
         WithLimits(i, EvaluateOn(*output, inputs, rows), tolerances[i], bounds_of)) {
      shape.outputs.push_back(MakeInput(static_cast<int>(inputs.size()), output->type));
      inputs.push_back(std::move(part));
    }
    for (OrderKey& key : shape.order) {
      if (SameExpression(*key.expression, *output)) key.expression = shape.outputs[value];
    }
  }
  return ShapeAnswer(shape, std::move(inputs), rows);
}

Answer EstimatedAnswer(const AggregatePlan& plan, const Partial& partial,
                       std::span<const EstimatedGroup> groups, const Judge& judge,
                       bool is_settled) {
  const BoundQuery& query = plan.query;
  std::vector<uint32_t> slots;
  for (const EstimatedGroup& group : groups) slots.push_back(group.slot);
  std::vector<Vector> inputs = KeyValues(plan, partial, slots);
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    const size_t input = inputs.size();
    const Type type = query.aggregates[i].type;
    const auto has_estimate = [&](const EstimatedGroup& group) {
      return HasEstimate(group, input, type);
    };
    // A quantile of the rows read takes long, and may not be needed.
    inputs.push_back(std::ranges::all_of(groups, has_estimate)
                         ? Vector(type, groups.size())
                         : AggregateValues(plan, i, partial, slots));
  }
  return EstimatedAnswer(query, std::move(inputs), groups, judge, is_settled);
}

Answer EstimatedAnswer(const BoundQuery& query, std::vector<Vector> inputs,
                       std::span<const EstimatedGroup> groups, const Judge& judge,
                       bool is_settled) {
  for (size_t input = query.keys.size(); input < inputs.size(); ++input)
    SetEstimates(groups, input, inputs[input]);

  Shape shape(query, false);
  if (is_settled && judge.ranks()) shape.offset = 0;
  if (is_settled && shape.having != nullptr) {
    // Bounds can prove a condition for a group that has no estimate to pass it.
    const Type boolean = shape.having->type;
    shape.having = scalar::MakeNode(
        Op::kOr, boolean, {MakeInput(static_cast<int>(inputs.size()), boolean), shape.having});
    std::ranges::transform(groups, inputs.emplace_back(boolean, groups.size()).integers.begin(),
                           IsEstimate);
  }
  return ShapeEstimates(
      query, std::move(shape), std::move(inputs), groups.size(), judge.tolerances(),
      [&](size_t output, size_t row) -> std::optional<Bounds> {
        if (!IsEstimate(groups[row])) return std::nullopt;
        return RangeOf(*query.outputs[output].expression, groups[row].bounds->inputs).bounds;
      });
}

}  // namespace circa
