#include "runtime/report/estimated_report.h"

#include <algorithm>

#include "runtime/estimate/estimated_answer.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/report/order_doubts.h"

namespace circa::reports {
namespace {

size_t WidthOf(const BoundQuery& query) {
  return FirstWindow(query) + query.report->windows.size();
}

}  // namespace

EstimatedReport::EstimatedReport(const ReportPlan& plan, std::vector<Groups> scanned)
    : plan_(plan),
      rows_(plan, std::move(scanned)),
      labels_(rows_.rows + plan.level_of_set.size(), WidthOf(plan.query)) {
  const BoundQuery& query = plan.query;
  for (size_t input = 0; input < FirstWindow(query); ++input) {
    if (input >= query.keys.size() && input < FirstGrouping(query)) continue;
    PacedFor(rows_.rows,
             [&](size_t row) { labels_.Set(row, input, ExactBracket(rows_.inputs[input], row)); });
  }
  passes_ = query.having != nullptr ? EvaluateOn(*query.having, rows_.inputs, rows_.rows)
                                    : Vector::Repeat(Value::Boolean(true), rows_.rows);
  kept_ = RowsWhere(passes_);
  rows_.Keep(kept_);
  rows_.AddWindows(plan.report());
  for (const Window& window : plan.report().windows) {
    arguments_.push_back(window.argument != nullptr
                             ? EvaluateOn(*window.argument, rows_.inputs, rows_.rows)
                             : Vector());
  }
  ordering_.emplace(query.order, rows_.inputs, rows_.rows);
  const auto within = [&](uint64_t count) {
    return static_cast<uint32_t>(std::min<uint64_t>(count, rows_.rows));
  };
  shown_ = {within(query.offset), within(RowsReached(query.offset, query.limit))};
}

Attendance EstimatedReport::Attend(const std::vector<LevelBounds>& levels) const {
  const BoundQuery& query = plan_.query;
  BracketTable table = labels_;
  std::vector<double> most(passes_.size, 1);
  size_t first = 0;
  for (const size_t number : plan_.level_of_set) {
    const LevelBounds& level = levels[number];
    for (size_t i = 0; i < query.aggregates.size(); ++i) {
      const size_t input = query.keys.size() + i;
      PacedFor(level.groups,
               [&](size_t group) { table.Set(first + group, input, level.aggregates[i][group]); });
      table.Set(most.size(), input, level.aggregates[i].back());
    }
    most.push_back(level.unlisted);
    first += level.groups;
  }

  std::vector<Bracket> passes(table.rows(), {RangeOfValue(Value::Boolean(true))});
  if (query.having != nullptr) passes = table.Of(*query.having);
  std::vector<Bounds> times;
  std::vector<uint32_t> absent;
  std::vector<double> most_absent;
  for (uint32_t row = 0; row < table.rows(); ++row) {
    const bool is_sure = passes[row].is_exact && row < passes_.size;
    if (times.size() < kept_.size() && kept_[times.size()] == row) {
      times.push_back(is_sure || passes[row].range.SurelyTrue() ? kOnce : kPerhaps);
    } else if (most[row] > 0 && !is_sure && !passes[row].range.NeverTrue()) {
      absent.push_back(row);
      most_absent.push_back(most[row]);
    }
  }
  const bool has_doubtful = std::ranges::count(times, kPerhaps) > 0;
  return {table.Take(kept_), std::move(times), has_doubtful, table.Take(absent),
          std::move(most_absent)};
}

std::vector<bool> EstimatedReport::AreSmall(const std::vector<LevelBounds>& levels) const {
  std::vector<bool> are_small(shown_.end - shown_.begin);
  if (!plan_.row_count || plan_.query.budget.groups_above == 0) return are_small;
  const auto counts = [&](const LevelBounds& level) {
    return std::span(level.aggregates[*plan_.row_count]).first(level.groups);
  };
  double passing = 0;
  for (const Bracket& count : counts(levels[0])) passing += count.range.bounds.lo;
  std::vector<Bracket> rows;
  for (const size_t level : plan_.level_of_set) PacedAppend(rows, counts(levels[level]));
  for (size_t i = 0; i < are_small.size(); ++i) {
    are_small[i] = rows[kept_[ordering_->rows()[shown_.begin + i]]].range.bounds.hi <=
                   plan_.query.budget.groups_above * passing;
  }
  return are_small;
}

void EstimatedReport::JudgeOutputs(const BracketTable& shown, const std::vector<bool>& are_small,
                                   Findings& findings) const {
  const BoundQuery& query = plan_.query;
  for (const auto& [name, expression] : query.outputs) {
    std::vector<Bracket>& values = findings.outputs.emplace_back();
    if (ReadsAggregate(*expression, query)) values = shown.Of(*expression);
    double largest = 0;
    for (const Bracket& value : values) largest = std::max(largest, LeastMagnitude(value.range));
    const Tolerance tolerance = findings.tolerances.emplace_back(
        ToleranceFor(query.budget.error.value_or(ErrorBudget{}), largest));
    for (size_t row = 0; row < values.size() && findings.obstacle.empty(); ++row) {
      Spend(1);
      const auto& [range, is_exact] = values[row];
      const bool is_waived = is_exact || (are_small[row] && !range.may_be_null);
      if (!is_waived && !IsPrecise(range, expression->type, tolerance)) findings.obstacle = name;
    }
  }
}

EstimatedReport::Findings EstimatedReport::Find(std::vector<LevelBounds> levels) const {
  const BoundQuery& query = plan_.query;
  for (size_t i = plan_.scans; i < plan_.levels.size(); ++i) {
    const LevelPlan& level = plan_.levels[i];
    levels.push_back(MergeBounds(plan_, level, rows_.mergers[i], levels[level.source.value()]));
  }
  Findings findings;
  const auto note = [&](std::string_view obstacle) {
    if (findings.obstacle.empty()) findings.obstacle = obstacle;
  };
  Attendance attendance = Attend(levels);
  findings.all_groups = attendance.is_proven();
  if (!findings.all_groups) note(query.having != nullptr ? "HAVING" : "the list of groups");

  const auto shown = std::span(ordering_->rows()).subspan(shown_.begin, shown_.end - shown_.begin);
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const Window& window = plan_.report().windows[i];
    const WindowBounds bounds =
        BoundWindow(window, rows_.OrderingOf(window), arguments_[i], attendance);
    PacedFor(rows_.rows, [&](size_t row) {
      attendance.present.Set(row, FirstWindow(query) + i, bounds.values[row]);
    });
    if (!std::ranges::all_of(shown, [&](uint32_t row) { return bounds.is_placed[row]; }))
      note("the order of a window");
  }
  if (!shown.empty() && shown.size() < rows_.rows) {
    const OrderDoubts doubts(*ordering_, attendance.present);
    if (doubts.Floor(shown_.begin) != shown_.begin || doubts.Floor(shown_.end) != shown_.end) {
      findings.all_groups = false;
      note("ORDER BY");
    }
  }
  JudgeOutputs(attendance.present.Take(shown), AreSmall(levels), findings);
  return findings;
}

std::string EstimatedReport::Obstacle(std::vector<LevelBounds> scanned) const {
  return Find(std::move(scanned)).obstacle;
}

void EstimatedReport::Withhold(std::vector<bool> lacks_groups, std::span<const uint32_t> shown,
                               std::span<const size_t> groups, std::vector<Vector>& inputs) const {
  const BoundQuery& query = plan_.query;
  for (size_t level = plan_.scans; level < plan_.levels.size(); ++level)
    lacks_groups.push_back(lacks_groups[plan_.levels[level].source.value()]);
  std::vector<bool> is_partial;  // by row before HAVING
  bool lacks_rows = false;
  for (const size_t level : plan_.level_of_set) {
    is_partial.insert(is_partial.end(), groups[level], level >= plan_.scans && lacks_groups[level]);
    lacks_rows = lacks_rows || lacks_groups[level];
  }
  for (size_t input = query.keys.size(); input < inputs.size(); ++input) {
    if (!ReadsAggregate(*MakeInput(static_cast<int>(input), inputs[input].type), query)) continue;
    PacedFor(shown.size(), [&](size_t row) {
      if (input >= FirstWindow(query) ? lacks_rows : is_partial[kept_[shown[row]]])
        inputs[input].SetNull(row);
    });
  }
}

Answer EstimatedReport::Result(std::vector<LevelBounds> scanned) const {
  std::vector<bool> lacks_groups;
  std::vector<size_t> groups;
  for (size_t level = 0; level < plan_.levels.size(); ++level) {
    if (level < plan_.scans) lacks_groups.push_back(scanned[level].lacks_groups);
    groups.push_back(level < plan_.scans ? scanned[level].groups
                                         : rows_.mergers[level].parts.size());
  }
  const Findings findings = Find(std::move(scanned));
  const auto shown = std::span(ordering_->rows()).subspan(shown_.begin, shown_.end - shown_.begin);
  std::vector<Vector> inputs;
  for (const Vector& input : rows_.inputs) inputs.push_back(input.Take(shown));
  Withhold(std::move(lacks_groups), shown, groups, inputs);
  Shape shape(plan_.query, false);
  shape.having = nullptr;
  shape.offset = 0;
  Answer answer = ShapeEstimates(plan_.query, std::move(shape), std::move(inputs), shown.size(),
                                 findings.tolerances, [&](size_t output, size_t row) {
                                   const auto& [range, is_exact] = findings.outputs[output][row];
                                   return is_exact ? std::nullopt : std::optional(range.bounds);
                                 });
  answer.info.all_groups = findings.all_groups;
  answer.info.budget_met = findings.obstacle.empty();
  answer.info.limited_by = findings.obstacle;
  return answer;
}

}  // namespace circa::reports
