#include "runtime/report/report_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "circa/error.h"
#include "runtime/aggregate/measure.h"
#include "runtime/report/stretch_values.h"
#include "runtime/report/window_values.h"

namespace circa::reports {
namespace {

// Of the groups of all sets but the largest. They take 8 to 17 bytes each.
constexpr size_t kMostValues = size_t{1} << 28;

size_t PlaceIn(const KeyList& keys, int key) { return std::ranges::find(keys, key) - keys.begin(); }

// Averages are left for later.
Vector Merged(const ReportPlan& plan, size_t aggregate, std::span<const Vector> values,
              const Merger& merger, bool is_sorted) {
  std::deque<Vector> copies;
  const auto sorted = [&](size_t column) -> const Vector& {
    return is_sorted ? values[column] : copies.emplace_back(values[column].Take(merger.rows));
  };
  const AggregateFunction function = plan.aggregates[aggregate].function;
  if (function == AggregateFunction::kAvg) return {};
  if (IsExtreme(function)) return ExtremesOver(function, sorted(aggregate), merger.parts);
  if (function != AggregateFunction::kCount && function != AggregateFunction::kSum) {
    const Ingredients& from = plan.ingredients[aggregate];
    return VariancesOver(function, sorted(from.variance), sorted(from.mean), sorted(from.count),
                         merger.parts);
  }
  Vector sums = SumsOver(sorted(aggregate), merger.parts, plan.aggregates[aggregate].type);
  if (function == AggregateFunction::kCount) sums.valid.clear();  // that of no groups is 0
  return sums;
}

Groups Merge(const ReportPlan& plan, const LevelPlan& level, const Groups& source, Merger& merger) {
  const KeyList& source_keys = plan.levels[level.source.value()].keys;
  std::vector<OrderKey> order;
  for (const int key : level.keys) {
    order.push_back(
        {MakeInput(static_cast<int>(PlaceIn(source_keys, key)), plan.query.keys[key]->type)});
  }
  const Ordering ordering(order, source.columns, source.rows);
  merger = {ordering.rows(), ordering.Ties(order.size())};
  if (order.empty()) merger.parts.resize(1);

  Groups groups{.rows = merger.parts.size()};
  auto firsts = PacedZeros<uint32_t>(order.empty() ? 0 : groups.rows);
  PacedFor(firsts.size(), [&](size_t i) { firsts[i] = merger.rows[merger.parts[i].begin]; });
  for (size_t i = 0; i < order.size(); ++i)
    groups.columns.push_back(ordering.values(i).Take(firsts));
  for (size_t i = 0; i < plan.aggregates.size(); ++i) {
    groups.columns.push_back(Merged(plan, i, std::span(source.columns).subspan(source_keys.size()),
                                    merger, ordering.was_sorted()));
  }
  const std::span values = std::span(groups.columns).subspan(order.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (plan.aggregates[i].function != AggregateFunction::kAvg) continue;
    values[i] = Averages(values[plan.ingredients[i].sum], values[plan.ingredients[i].count]);
  }
  return groups;
}

Value GroupingIn(const KeyList& set, const KeyList& arguments) {
  int64_t bits = 0;
  for (const int key : arguments) bits = 2 * bits + (PlaceIn(set, key) < set.size() ? 0 : 1);
  return Value::Integer(bits);
}

// The rows that a set adds to an input. If `may_take`, it may empty the groups' column.
Vector InputOf(const ReportPlan& plan, size_t input, const KeyList& set, Groups& groups,
               bool may_take) {
  const BoundQuery& query = plan.query;
  if (input >= FirstGrouping(query)) {
    return Vector::Repeat(GroupingIn(set, plan.report().groupings[input - FirstGrouping(query)]),
                          groups.rows);
  }
  const bool is_key = input < query.keys.size();
  const size_t place =
      is_key ? PlaceIn(set, static_cast<int>(input)) : set.size() + input - query.keys.size();
  if (is_key && place == set.size())
    return Vector::Repeat(Value::Null(query.keys[input]->type), groups.rows);
  if (may_take) return std::move(groups.columns[place]);
  Vector copy(groups.columns[place].type, 0);
  copy.Append(groups.columns[place]);
  return copy;
}

}  // namespace

ReportRows::ReportRows(const ReportPlan& plan, std::vector<Groups> scanned)
    : inputs(FirstWindow(plan.query)), mergers(plan.levels.size()) {
  std::vector<Groups> levels = std::move(scanned);
  std::vector<size_t> uses(plan.levels.size());
  for (const size_t level : plan.level_of_set) ++uses[level];
  size_t largest = 0;
  for (size_t i = 0; i < plan.levels.size(); ++i) {
    const LevelPlan& level = plan.levels[i];
    if (level.source) levels.push_back(Merge(plan, level, levels[*level.source], mergers[i]));
    rows += uses[i] * levels[i].rows;
    largest = std::max(largest, levels[i].rows);
    if (rows > largest && (rows - largest) * std::max<size_t>(inputs.size(), 1) > kMostValues) {
      throw Error(
          fmt::format("the grouping sets have over {} rows of {} values, too many to hold. "
                      "Use fewer sets, or keys with fewer values",
                      rows, inputs.size()));
    }
  }
  for (size_t set = 0; set < plan.level_of_set.size(); ++set) {
    const size_t level = plan.level_of_set[set];
    const bool is_last_use = --uses[level] == 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Vector more = InputOf(plan, i, plan.levels[level].keys, levels[level], is_last_use);
      set == 0 ? void(inputs[i] = std::move(more)) : inputs[i].Append(more);
    }
  }
}

void ReportRows::Keep(std::span<const uint32_t> kept) {
  for (Vector& input : inputs) input = input.Take(kept);
  rows = kept.size();
}

void ReportRows::AddWindows(const Report& report) {
  for (const Window& window : report.windows) {
    const auto serves = [&](const Ordering& ordering) { return ordering.Follows(window.order); };
    if (std::ranges::none_of(orderings, serves)) orderings.emplace_back(window.order, inputs, rows);
    inputs.push_back(WindowValues(window, OrderingOf(window), inputs));
  }
}

const Ordering& ReportRows::OrderingOf(const Window& window) const {
  return *std::ranges::find_if(
      orderings, [&](const Ordering& ordering) { return ordering.Follows(window.order); });
}

Answer ExactReport(const ReportPlan& plan, std::vector<Groups> scanned, bool with_intervals) {
  ReportRows rows(plan, std::move(scanned));
  Shape shape(plan.query, with_intervals);
  if (const ExpressionPtr having = std::exchange(shape.having, nullptr))
    rows.Keep(RowsWhere(EvaluateOn(*having, rows.inputs, rows.rows)));
  rows.AddWindows(plan.report());
  rows.orderings.clear();
  return ShapeAnswer(shape, std::move(rows.inputs), rows.rows);
}

}  // namespace circa::reports
