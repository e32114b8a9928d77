#include "runtime/top/top_queries.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "runtime/answer.h"
#include "runtime/estimate/criterion.h"
#include "runtime/top/ranking.h"

namespace circa::top {
namespace {

constexpr Type kCountType = {TypeId::kBigInt};
constexpr const char* kName = "approx_top_k";

void SelectKeys(BoundQuery& query) {
  for (size_t i = 0; i < query.keys.size(); ++i)
    query.outputs.push_back({"", MakeInput(static_cast<int>(i), query.keys[i]->type)});
}

// Asks for the right values in each group's list, and for precise counts of just those.
class ListCriterion : public Criterion {
 public:
  // `value` is the place of the counted values: after the `keys` of the groups, or among them.
  ListCriterion(size_t keys, size_t value, size_t top, ErrorBudget error)
      : keys_(keys), value_(value), top_(top), error_(error) {}

  Test TestFor(std::vector<Vector> keys, std::span<const GroupBounds> estimates) const override {
    std::vector<const Vector*> columns;
    columns.reserve(keys_);
    for (size_t i = 0; i < keys_; ++i) columns.push_back(&keys[i]);
    const std::vector<uint32_t> groups = GroupNumbers().Of(columns, estimates.size());
    std::vector<int64_t> counts;
    for (const Bounds count : CountsIn(estimates))
      counts.push_back(
          static_cast<int64_t>(count.finite() ? std::midpoint(count.lo, count.hi) : 0));
    const size_t group_count = groups.empty() ? 0 : std::ranges::max(groups) + 1;
    return [this, ranking = Ranking(groups, group_count, keys[value_], counts, top_)](
               std::span<const GroupBounds> bounds) {
      const std::vector<Bounds> limits = CountsIn(bounds);
      return ranking.IsProven(limits) && ranking.IsPrecise(limits, error_) ? "" : kName;
    };
  }

  double ValuesPerGroup() const override { return static_cast<double>(keys_ + 2); }

 private:
  static std::vector<Bounds> CountsIn(std::span<const GroupBounds> groups) {
    std::vector<Bounds> counts;
    counts.reserve(groups.size());
    for (const GroupBounds& group : groups) counts.push_back(group.inputs.back().bounds);
    return counts;
  }

  size_t keys_;
  size_t value_;
  size_t top_;
  ErrorBudget error_;
};

}  // namespace

std::optional<BoundQuery> RowsQuery(const BoundQuery& query) {
  BoundQuery rows = query;
  rows.budget = {};
  std::erase_if(rows.outputs,
                [&](const OutputColumn& output) { return ListIn(query, output) != nullptr; });
  SelectKeys(rows);
  if (rows.outputs.empty()) {
    if (query.having == nullptr && query.limit != 0 && query.offset == 0) return std::nullopt;
    rows.outputs.push_back({"", MakeConstant(Value::Boolean(true))});
  }
  DropUnread(rows);
  return rows;
}

BoundQuery CountsQuery(const BoundQuery& query, const Aggregate& list) {
  const ExpressionPtr has_value = MakeCall("not", {MakeCall("is_null", {list.argument}, {})}, {});
  BoundQuery counts = {.relations = query.relations,
                       .subqueries = query.subqueries,
                       .filter = AllOf({query.filter, list.filter, has_value}),
                       .is_aggregation = true,
                       .keys = query.keys,
                       .aggregates = {{.type = kCountType}},
                       .has_budget = true};
  SelectKeys(counts);
  const ExpressionPtr value =
      MakeInput(Intern(counts.keys, list.argument, SameOrBothNull), list.argument->type);
  const ExpressionPtr count = MakeInput(static_cast<int>(counts.keys.size()), kCountType);
  counts.outputs.push_back({"", value});
  counts.outputs.push_back({kName, count});
  if (query.keys.empty()) {
    counts.order = {{count, true}, {value}};
    counts.limit = list.top;
  }
  return counts;
}

void SetBudget(BoundQuery& counts, const Aggregate& list, Budget budget) {
  if (!counts.limit) {
    // Both would leave out values that are rare in the table, but lead in their group.
    budget.groups_above = 0;
    if (std::optional<ErrorBudget>& error = budget.error) {
      error = {std::max(error->relative, error->of_max), error->absolute};
      const size_t keys = counts.outputs.size() - 2;
      counts.criterion = std::make_shared<ListCriterion>(
          keys, counts.outputs[keys].expression->index, list.top, *error);
    }
  }
  counts.budget = budget;
}

}  // namespace circa::top
