#include "runtime/report/scan_query.h"

#include <algorithm>
#include <numeric>

#include "circa/error.h"
#include "runtime/estimate/criterion.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/procedure/shares.h"
#include "runtime/report/estimated_report.h"

namespace circa::reports {
namespace {

// It counts from the end, since a join may fold the keys into fewer.
const ValueRange& AggregateIn(std::span<const ValueRange> inputs, const ReportPlan& plan,
                              size_t aggregate) {
  return inputs.last(plan.aggregates.size())[aggregate];
}

Vector EstimatesOf(std::span<const GroupBounds> estimates, const ReportPlan& plan,
                   size_t aggregate) {
  const Type type = plan.aggregates[aggregate].type;
  Vector values(type, estimates.size());
  PacedFor(values.size, [&](size_t row) {
    const auto [bounds, may_be_null] = AggregateIn(estimates[row].inputs, plan, aggregate);
    if (may_be_null || !bounds.finite()) return values.SetNull(row);
    SetStored(values, row, std::midpoint(bounds.lo, bounds.hi) * UnitsPerOne(type));
  });
  return values;
}

// Asks that the rows of the report which come from one scan meet its budget.
class ReportCriterion : public Criterion {
 public:
  ReportCriterion(BoundQuery query, const KeyList& scan) : plan_(std::move(query), {&scan, 1}) {}

  Test TestFor(std::vector<Vector> keys, std::span<const GroupBounds> estimates) const override
      try {
    std::vector<Groups> scanned(1);
    scanned[0] = {std::move(keys), estimates.size()};
    std::vector<Vector>& columns = scanned[0].columns;
    for (size_t i = 0; i < plan_.aggregates.size(); ++i)
      columns.push_back(EstimatesOf(estimates, plan_, i));
    return
        [this, report = std::make_shared<EstimatedReport>(plan_, std::move(scanned))](
            std::span<const GroupBounds> groups) { return report->Obstacle({BoundsOf(groups)}); };
  } catch (const Error&) {
    return [](std::span<const GroupBounds>) { return "an expression that fails on an estimate"; };
  }

  double ValuesPerGroup() const override {
    constexpr size_t kSorting = 8;
    const auto merges =
        std::ranges::count(plan_.levels, std::optional<size_t>(0), &LevelPlan::source);
    const size_t sorts =
        merges + plan_.report().windows.size() + (plan_.query.order.empty() ? 0 : 1);
    return static_cast<double>(kSorting * sorts + merges * plan_.aggregates.size() +
                               plan_.query.outputs.size());
  }

 private:
  LevelBounds BoundsOf(std::span<const GroupBounds> groups) const {
    LevelBounds bounds{.groups = groups.size()};
    for (size_t i = 0; i < plan_.aggregates.size(); ++i) {
      std::vector<Bracket>& brackets = bounds.aggregates.emplace_back(groups.size() + 1);
      PacedFor(groups.size(), [&](size_t group) {
        const ValueRange& range = AggregateIn(groups[group].inputs, plan_, i);
        const bool is_point = range.bounds.lo == range.bounds.hi && !range.may_be_null;
        brackets[group] = {range, groups[group].is_exact || is_point};
      });
    }
    return bounds;
  }

  ReportPlan plan_;
};

// The query with only the sets that one scan gives. If those are not all, it keeps all their rows.
BoundQuery PartOf(const ReportPlan& plan, size_t scan) {
  BoundQuery part = plan.query;
  if (plan.scans == 1) return part;
  Report report = plan.report();
  report.sets.clear();
  for (size_t level : plan.level_of_set) {
    const KeyList& set = plan.levels[level].keys;
    while (const auto source = plan.levels[level].source) level = *source;
    if (level == scan) report.sets.push_back(set);
  }
  part.report = std::make_shared<const Report>(std::move(report));
  part.limit.reset();
  part.offset = 0;
  return part;
}

Budget ScanBudget(const ReportPlan& plan, double share) {
  // Bounding more sets, round after round, takes longer than an exact scan.
  constexpr size_t kMostBoundedSets = 64;
  Budget budget = ShareOf(plan.query.budget, share);
  // A group that is left out would be missing from its totals.
  budget.groups_above = 0;
  // A scan that is judged alone could end too early for another's rows, and have to start again.
  const bool cuts_largest =
      budget.error && budget.error->of_max > 0 && (plan.query.limit || plan.query.offset > 0);
  if ((plan.scans > 1 && (AreRowsLinked(plan.query) || cuts_largest)) ||
      plan.level_of_set.size() > kMostBoundedSets)
    budget.error.reset();
  if (!budget.error) return budget;
  // This serves only the plans that do not know of the criterion. It is enough for a share.
  ErrorBudget& error = *budget.error;
  const double part = plan.report().windows.empty() ? 1 : 0.45;
  error = {std::max(error.relative, error.of_max) * part, error.absolute * part};
  return budget;
}

// Whether the report only lists the aggregates of its scans, so that each scan's own budget is all
// that it asks. A sketch of distinct values is sure to meet such a budget, but not a criterion.
bool ListsDistinctCounts(const ReportPlan& plan) {
  const BoundQuery& query = plan.query;
  const auto is_bare = [&](const OutputColumn& output) {
    return output.expression->op == Op::kInput || !ReadsAggregate(*output.expression, query);
  };
  return std::ranges::count(query.aggregates, AggregateFunction::kCountDistinct,
                            &Aggregate::function) > 0 &&
         !query.budget.is_limited() && query.having == nullptr && !AreRowsLinked(query) &&
         std::ranges::all_of(query.outputs, is_bare);
}

size_t ValueColumn(const ReportPlan& plan, size_t scan, const Answer& answer, size_t aggregate) {
  const size_t keys = plan.levels[scan].keys.size();
  return keys + aggregate * (answer.places.size() - keys) / plan.aggregates.size();
}

Bracket BracketAt(const Vector& values, const Vector& lower, const Vector& upper, size_t row) {
  if (!HasBounds(values.type)) return lower.IsNull(row) ? Bracket{} : ExactBracket(values, row);
  const Bracket least = ExactBracket(lower, row);
  if (lower.IsNull(row) || (!values.IsNull(row) && lower.At(row) == upper.At(row))) return least;
  return {{Hull(least.range.bounds, ExactBracket(upper, row).range.bounds), values.IsNull(row)}};
}

// A sample follows its largest groups. So it has left out many if several of those are no larger
// than an unlisted one may be, and if the keys have room for enough others.
bool LacksGroups(const ReportPlan& plan, size_t scan, const Answer& answer, double unlisted) {
  constexpr double kAlwaysFollowed = 2048;
  constexpr size_t kSeveral = 8;
  constexpr double kNegligible = 0.05;
  if (unlisted == 0) return false;
  if (!plan.row_count) return unlisted + static_cast<double>(answer.rows) > kAlwaysFollowed;
  const Vector& counts =
      answer.columns[answer.places[ValueColumn(plan, scan, answer, *plan.row_count)]];
  const auto largest = static_cast<double>(answer.info.unlisted_group_rows);
  double listed = 0;
  size_t small = 0;
  PacedFor(answer.rows, [&](size_t row) {
    const double count = counts.IsNull(row) ? 0 : StoredAt(counts, row);
    listed += count;
    if (count <= largest) ++small;
  });
  return small >= std::min(kSeveral, answer.rows) && unlisted * largest > kNegligible * listed;
}

}  // namespace

BoundQuery ScanQuery(const ReportPlan& plan, size_t scan, double share) {
  const BoundQuery& whole = plan.query;
  BoundQuery query{.relations = whole.relations,
                   .filter = whole.filter,
                   .is_aggregation = true,
                   .aggregates = plan.aggregates,
                   .budget = ScanBudget(plan, share),
                   .has_budget = whole.has_budget};
  if (!ListsDistinctCounts(plan))
    query.criterion = std::make_shared<ReportCriterion>(PartOf(plan, scan), plan.levels[scan].keys);
  const auto add_output = [&](Type type) {
    query.outputs.push_back(
        {"a group's aggregate", MakeInput(static_cast<int>(query.outputs.size()), type)});
  };
  for (const int key : plan.levels[scan].keys)
    add_output(query.keys.emplace_back(whole.keys[key])->type);
  for (const Aggregate& aggregate : plan.aggregates) add_output(aggregate.type);
  return query;
}

Answer FirstGroups(const Answer& answer, size_t groups) {
  if (answer.rows <= groups) return answer;
  Answer first{.rows = groups, .info = answer.info, .places = answer.places};
  const std::vector<uint32_t> rows = RowsInOrder({}, {}, answer.rows, groups);
  for (const Vector& column : answer.columns) first.columns.push_back(column.Take(rows));
  first.info.all_groups = false;
  first.info.unlisted_group_rows =
      std::max(answer.info.rows_total, answer.info.unlisted_group_rows);
  first.info.stopped_by = "time";
  return first;
}

LevelBounds BoundsIn(const ReportPlan& plan, size_t scan, const Answer& answer) {
  constexpr double kMostRows = 0x1p63;
  const QueryInfo& info = answer.info;
  LevelBounds bounds{.groups = answer.rows};
  if (!info.all_groups) bounds.unlisted = answer.unlisted ? answer.unlisted->groups : kMostRows;
  bounds.lacks_groups = LacksGroups(plan, scan, answer, bounds.unlisted);
  for (size_t i = 0; i < plan.aggregates.size(); ++i) {
    const auto column = [&](size_t part) -> const Vector& {
      return answer.columns[answer.places[ValueColumn(plan, scan, answer, i) + part]];
    };
    const AggregateFunction function = plan.aggregates[i].function;
    const bool is_count =
        function == AggregateFunction::kCount || function == AggregateFunction::kCountDistinct;
    // A value that rests on the statistics alone does not show that there is one.
    const bool is_guess = info.rows_read == 0 && !info.budget_met && !is_count;
    std::vector<Bracket>& brackets = bounds.aggregates.emplace_back(answer.rows + 1);
    PacedFor(answer.rows, [&](size_t row) {
      if (info.guarantee == Guarantee::kExact)
        return void(brackets[row] = ExactBracket(column(0), row));
      const Bracket found = BracketAt(column(0), column(1), column(2), row);
      brackets[row] = is_guess ? Bracket{{found.range.bounds, true}} : found;
    });
    if (is_count) brackets.back().range = {{0, kMostRows}, false};
    if (answer.unlisted) brackets.back().range = AggregateIn(answer.unlisted->inputs, plan, i);
  }
  return bounds;
}

Groups GroupsIn(const ReportPlan& plan, size_t scan, Answer answer) {
  Groups groups{.rows = answer.rows};
  const auto take = [&](size_t column) {
    groups.columns.push_back(std::move(answer.columns[answer.places[column]]));
  };
  for (size_t key = 0; key < plan.levels[scan].keys.size(); ++key) take(key);
  for (size_t i = 0; i < plan.aggregates.size(); ++i) take(ValueColumn(plan, scan, answer, i));
  return groups;
}

}  // namespace circa::reports
