#include "runtime/aggregate/wilson_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "circa/error.h"
#include "expression/quantile.h"
#include "expression/range.h"
#include "runtime/aggregate/measure.h"

namespace circa {
namespace {

bool IsZeroOrOne(const Expression& value, const Program& program) {
  const Bounds range = RangeOf(value, program.zones().OfTable()).bounds;
  if (range.empty() || range == Bounds::Point(0) || range == Bounds::Point(1)) return true;
  const auto holds = [&](const ExpressionPtr& child) { return IsZeroOrOne(*child, program); };
  const auto& children = value.children;
  if (value.op == Op::kCase) {
    for (size_t i = 1; i < children.size(); i += 2) {
      if (!holds(children[i])) return false;
    }
    return holds(children.back());
  }
  const bool keeps =
      value.op == Op::kCast || value.op == Op::kCoalesce || value.op == Op::kMultiply;
  if (value.type.id == TypeId::kBoolean || (keeps && std::ranges::all_of(children, holds)))
    return true;
  if (range.lo < 0 || range.hi > 1) return false;
  if (value.op != Op::kInput) return IsInteger(value.type);
  return std::ranges::all_of(program.table().segments, [&](const auto& segment) {
    const ColumnChunk& chunk = segment->columns[value.index];
    const auto is_whole = [](const Value& end) {
      return end.is_null() || end.ToDouble() == 0 || end.ToDouble() == 1;
    };
    return chunk.max_code <= 1 && is_whole(chunk.min) && is_whole(chunk.max);
  });
}

}  // namespace

void CheckForWilson(const Aggregate& aggregate, const Program& program) {
  const AggregateFunction function = aggregate.function;
  const bool adds = function == AggregateFunction::kSum || function == AggregateFunction::kAvg;
  if (function == AggregateFunction::kCount || (adds && IsZeroOrOne(*aggregate.argument, program)))
    return;
  const std::string_view advice =
      adds ? "a sum or an average of values that may not be 0 or 1. Use METHOD normal"
      : IsQuantile(function) ? "a quantile. Use METHOD bootstrap"
      : IsDistinct(function) ? "a distinct count. Use no METHOD"
      : IsExtreme(function)  ? "a minimum or a maximum. Use METHOD normal, or none"
                             : "a variance or a deviation. Use METHOD normal";
  throw Error(
      fmt::format("METHOD wilson is for counts and proportions, and cannot bound {}", advice));
}

}  // namespace circa
