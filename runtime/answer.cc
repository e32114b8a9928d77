#include "runtime/answer.h"

#include <algorithm>
#include <limits>

#include "base/paced.h"
#include "expression/evaluate.h"
#include "expression/expression_map.h"
#include "expression/sort.h"
#include "planner/report/report.h"

namespace circa {
namespace {

size_t Keep(std::span<const uint32_t> rows, std::vector<Vector>& inputs) {
  for (Vector& input : inputs) input = input.Take(rows);
  return rows.size();
}

}  // namespace

std::vector<uint32_t> RowsWhere(const Vector& flags) {
  std::vector<uint32_t> rows;
  PacedReserve(rows, flags.size);
  PacedFor(flags.size, [&](size_t row) {
    if (!flags.IsNull(row) && flags.integers[row] != 0) rows.push_back(static_cast<uint32_t>(row));
  });
  return rows;
}

Vector EvaluateOn(const Expression& expression, const std::vector<Vector>& inputs, size_t rows) {
  std::vector<const Vector*> pointers;
  pointers.reserve(inputs.size());
  for (const Vector& input : inputs) pointers.push_back(&input);
  return Evaluate(expression, pointers, rows);
}

bool ReadsAggregate(const Expression& expression, const BoundQuery& query) {
  const auto reads = [&](const ExpressionPtr& part) { return ReadsAggregate(*part, query); };
  if (expression.op != Op::kInput) return std::ranges::any_of(expression.children, reads);
  if (!query.is_aggregation || expression.index < std::ssize(query.keys)) return false;
  const auto input = static_cast<size_t>(expression.index);
  if (input < FirstGrouping(query)) return true;
  return input >= FirstWindow(query) &&
         std::ranges::any_of(query.report->windows[input - FirstWindow(query)].Expressions(),
                             reads);
}

const Aggregate* ListIn(const BoundQuery& query, const OutputColumn& output) {
  const Expression& value = *output.expression;
  if (!query.is_aggregation || value.op != Op::kInput) return nullptr;
  const ptrdiff_t place = value.index - std::ssize(query.keys);
  if (place < 0 || place >= std::ssize(query.aggregates)) return nullptr;
  const Aggregate& aggregate = query.aggregates[place];
  return aggregate.function == AggregateFunction::kTopK ? &aggregate : nullptr;
}

std::vector<ResultColumn> ColumnsOf(const BoundQuery& query, bool with_intervals) {
  std::vector<ResultColumn> columns;
  for (const OutputColumn& output : query.outputs) {
    const auto& [name, expression] = output;
    std::optional<Type> element;
    if (const Aggregate* list = ListIn(query, output)) element = list->argument->type;
    columns.push_back({name, expression->type, ColumnRole::kValue, element});
    if (element) element = Type{TypeId::kBigInt};
    if (!with_intervals || !ReadsAggregate(*expression, query)) continue;
    columns.push_back({name + "_lo", expression->type, ColumnRole::kLower, element});
    columns.push_back({name + "_hi", expression->type, ColumnRole::kUpper, element});
  }
  return columns;
}

Shape::Shape(const BoundQuery& query, bool with_intervals)
    : having(query.having), order(query.order), offset(query.offset), limit(query.limit) {
  for (const OutputColumn& output : query.outputs) {
    const bool tripled = with_intervals && ReadsAggregate(*output.expression, query);
    outputs.insert(outputs.end(), tripled ? 3 : 1, output.expression);
  }
}

uint64_t RowsReached(uint64_t offset, std::optional<uint64_t> limit) {
  constexpr uint64_t kAll = std::numeric_limits<uint64_t>::max();
  return limit && *limit < kAll - offset ? offset + *limit : kAll;
}

std::vector<uint32_t> RowsInOrder(std::span<const OrderKey> order, std::span<const Vector> keys,
                                  size_t rows, size_t limit) {
  if (order.empty()) {
    auto leading = PacedZeros<uint32_t>(std::min(rows, limit));
    PacedFor(leading.size(), [&](size_t row) { leading[row] = static_cast<uint32_t>(row); });
    return leading;
  }
  std::vector<SortColumn> columns;
  for (size_t i = 0; i < order.size(); ++i) {
    columns.push_back({&keys[i], order[i].descending, order[i].nulls_first});
  }
  return SortRows(columns, rows, std::min(rows, limit));
}

Answer ShapeAnswer(const Shape& shape, std::vector<Vector> inputs, size_t rows) {
  if (shape.having != nullptr)
    rows = Keep(RowsWhere(EvaluateOn(*shape.having, inputs, rows)), inputs);
  if (!shape.order.empty() || shape.limit || shape.offset > 0) {
    std::vector<Vector> keys;
    for (const OrderKey& key : shape.order)
      keys.push_back(EvaluateOn(*key.expression, inputs, rows));
    const std::vector<uint32_t> leading =
        RowsInOrder(shape.order, keys, rows, RowsReached(shape.offset, shape.limit));
    rows = Keep(std::span(leading).subspan(std::min(shape.offset, leading.size())), inputs);
  }
  Answer answer{.rows = rows};
  std::vector<ExpressionPtr> distinct;
  ExpressionMap<size_t> places;
  for (const ExpressionPtr& output : shape.outputs) {
    const auto [place, is_new] = places.try_emplace({output}, distinct.size());
    answer.places.push_back(place->second);
    if (is_new) distinct.push_back(output);
  }
  answer.columns.resize(distinct.size());
  // An output that is just an input takes it over, once no other needs it.
  for (const bool plain : {false, true}) {
    for (size_t i = 0; i < distinct.size(); ++i) {
      const Expression& output = *distinct[i];
      if ((output.op == Op::kInput) != plain) continue;
      answer.columns[i] =
          plain ? std::move(inputs[output.index]) : EvaluateOn(output, inputs, rows);
      answer.columns[i].OwnTexts();
    }
  }
  return answer;
}

}  // namespace circa
