#include "runtime/summary/frequent_groups.h"

#include <algorithm>
#include <numeric>

#include "circa/error.h"
#include "expression/rewrite.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/summary/questions.h"

namespace circa {
namespace {

// The groups of NULL and of the leading items, as far as they pass the filter.
class Candidates {
 public:
  Candidates(const BoundQuery& query, const SummarySource& source, size_t count)
      : query_(query), keys_(query.keys[0]->type, 0) {
    const auto& items = source.summary().items;
    const auto& sketch = LayerOf<synopses::FrequentItems>(source);
    std::vector<synopses::Estimate> counts;
    const auto add = [&](const Value& key, const synopses::Estimate& rows) {
      keys_.Append(Vector::Repeat(key, 1));
      counts.push_back(rows);
    };
    if (const uint64_t nulls = source.table->rows - sketch.count(); nulls > 0)
      add(Value::Null(keys_.type), synopses::Estimate::Exact(static_cast<double>(nulls)));
    for (const auto& [value, rows] : std::span(items).first(count)) add(value, rows);
    unheld_ = static_cast<double>(sketch.error());
    others_ = std::max(unheld_, count < items.size() ? items[count].count.upper : 0);

    std::vector<uint32_t> passing(counts.size());
    std::iota(passing.begin(), passing.end(), 0);
    if (query.filter != nullptr) {
      const ExpressionPtr filter = ReplaceInputs(
          query.filter, [&](const ExpressionPtr& input) { return MakeInput(0, input->type); });
      passing = RowsWhere(EvaluateOn(*filter, {keys_}, keys_.size));
    }
    keys_ = keys_.Take(passing);
    for (size_t i = 0; i < passing.size(); ++i) {
      const synopses::Estimate& rows = counts[passing[i]];
      const ValueRange key = RangeOfValue(keys_.At(i));
      bounds_.push_back(GroupOf(key, {rows.lower, rows.upper}, keys_.IsNull(i)));
      points_.push_back(GroupOf(key, Bounds::Point(rows.value), keys_.IsNull(i)));
      least_rows_ += rows.lower;
    }
  }

  SummaryEstimate Judged() const {
    Judge judge(query_);
    judge.Frame(bounds_, points_, least_rows_);
    const Standing others = StandingOfOthers(judge, others_);
    const auto standings = others != Standing::kOpen ? judge.Settle(bounds_, false) : std::nullopt;
    std::vector<EstimatedGroup> groups;
    std::vector<uint32_t> listed;
    for (uint32_t i = 0; i < bounds_.size(); ++i) {
      if (standings && (*standings)[i] != Standing::kListed) continue;
      groups.push_back({i, &bounds_[i], &points_[i]});
      listed.push_back(i);
    }
    std::vector<Vector> inputs = {keys_.Take(listed)};
    for (const Aggregate& aggregate : query_.aggregates)
      inputs.push_back(Vector::Repeat(Value::Null(aggregate.type), listed.size()));
    SummaryEstimate estimate{
        EstimatedAnswer(query_, std::move(inputs), groups, judge, standings.has_value()),
        standings && judge.Settle(bounds_), judge.WidestError(bounds_)};
    QueryInfo& info = estimate.answer->info;
    info.guarantee = Guarantee::kDeterministic;
    info.all_groups = standings && others == Standing::kExcluded &&
                      std::ranges::count(*standings, Standing::kWaived) == 0;
    if (!info.all_groups)
      info.unlisted_group_rows = static_cast<uint64_t>(std::max(others_, LargestWaived(standings)));
    return estimate;
  }

  // Whether further items could prove the list. None lowers the bound on the values that the
  // synopsis lacks.
  bool HasHope() const {
    Judge judge(query_);
    judge.Frame(bounds_, points_, least_rows_);
    const bool may_shift =
        query_.budget.groups_above > 0 ||
        (judge.ranks() && bounds_.size() < RowsReached(query_.offset, query_.limit));
    return may_shift || StandingOfOthers(judge, unheld_) != Standing::kOpen;
  }

 private:
  Standing StandingOfOthers(const Judge& judge, double most_rows) const {
    return most_rows > 0 ? judge.OfOthers(GroupOf({{}, false}, {1, most_rows}, false))
                         : Standing::kExcluded;
  }

  GroupBounds GroupOf(ValueRange key, Bounds rows, bool is_null) const {
    GroupBounds group{{key}, rows};
    for (const Aggregate& count : query_.aggregates)
      group.inputs.push_back(
          {is_null && count.argument != nullptr ? Bounds::Point(0) : rows, false});
    return group;
  }

  double LargestWaived(const std::optional<std::vector<Standing>>& standings) const {
    double largest = 0;
    for (size_t i = 0; standings && i < bounds_.size(); ++i) {
      if ((*standings)[i] == Standing::kWaived) largest = std::max(largest, bounds_[i].rows.hi);
    }
    return largest;
  }

  const BoundQuery& query_;
  Vector keys_;
  std::vector<GroupBounds> bounds_;
  std::vector<GroupBounds> points_;
  double least_rows_ = 0;  // that pass the filter
  double others_ = 0;      // the most rows of any other group
  double unheld_ = 0;      // and of one that the synopsis lacks
};

// Most lists are proven by the first few items, so it takes ever more.
SummaryEstimate GroupsFrom(const BoundQuery& query, const SummarySource& source) try {
  constexpr uint64_t kSpare = 16;
  constexpr uint64_t kGrowth = 8;
  const uint64_t all = source.summary().items.size();
  for (uint64_t count =
           kSpare + std::min(query.limit ? RowsReached(query.offset, query.limit) : 0, all);
       ; count *= kGrowth) {
    const Candidates candidates(query, source, std::min(count, all));
    SummaryEstimate estimate = candidates.Judged();
    if (estimate.meets_budget || estimate.answer->info.all_groups || count >= all ||
        !candidates.HasHope())
      return estimate;
  }
} catch (const Error&) {
  return {};  // only the exact values may raise an error
}

}  // namespace

bool CanListGroups(const BoundQuery& query, const SummarySource& source) {
  const int column = source.record().columns[0];
  const auto is_column = [&](const ExpressionPtr& expression) {
    return expression->op == Op::kInput && expression->index == column;
  };
  const auto is_count = [&](const Aggregate& aggregate) {
    return aggregate.function == AggregateFunction::kCount && aggregate.filter == nullptr &&
           (aggregate.argument == nullptr || is_column(aggregate.argument));
  };
  return source.record().kind == SummaryKind::kFrequentItems && query.relations.size() == 1 &&
         query.criterion == nullptr && query.keys.size() == 1 && is_column(query.keys[0]) &&
         std::ranges::all_of(query.aggregates, is_count) &&
         (query.filter == nullptr || InputsOf(*query.filter) == std::vector{column}) &&
         source.summary().fault.empty();
}

SummaryEstimate FrequentGroups(const BoundQuery& query, std::span<const SummarySource> sources,
                               const std::vector<bool>& allowed) {
  std::optional<size_t> largest;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (allowed[i] && CanListGroups(query, sources[i]) &&
        (!largest || sources[i].record().size > sources[*largest].record().size))
      largest = i;
  }
  if (!largest) return {};
  SummaryEstimate estimate = GroupsFrom(query, sources[*largest]);
  estimate.used.resize(sources.size());
  estimate.used[*largest] = true;
  return estimate;
}

}  // namespace circa
