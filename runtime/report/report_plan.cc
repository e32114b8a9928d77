#include "runtime/report/report_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/paced.h"
#include "circa/error.h"
#include "expression/build.h"
#include "expression/quantile.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "runtime/aggregate/grouping.h"
#include "runtime/aggregate/measure.h"
#include "runtime/answer.h"
#include "runtime/join/join_order.h"
#include "runtime/procedure/derived_tables.h"
#include "runtime/procedure/shares.h"

namespace circa::reports {
namespace {

constexpr size_t kMostScans = 256;
constexpr double kFewGroups = 16;

// Finer sets come first.
std::vector<KeyList> DistinctSets(const Report& report) {
  std::vector<KeyList> sets = report.sets;
  std::ranges::sort(sets, [](const KeyList& a, const KeyList& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  });
  sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
  return sets;
}

bool CanMerge(const BoundQuery& query) {
  return std::ranges::none_of(query.aggregates, [](const Aggregate& aggregate) {
    return IsQuantile(aggregate.function) ||
           aggregate.function == AggregateFunction::kCountDistinct;
  });
}

// The most values that a key can have, as far as one table tells.
double MostValues(const BoundQuery& query, const ExpressionPtr& key) {
  if (InputsOf(*key).empty()) return 1;
  for (const Relation& relation : query.relations) {
    if (relation.table == nullptr || !ReadsOnly(relation, *key)) continue;
    Program program(*relation.table);
    const ExpressionPtr own = OverTable(relation, key);
    const Grouping grouping({&own, 1}, program);
    if (grouping.is_packed) return static_cast<double>(grouping.ids);
  }
  return kInfinity;
}

// The most groups by some of a query's keys.
class MostGroups {
 public:
  explicit MostGroups(const BoundQuery& query) {
    for (const ExpressionPtr& key : query.keys) values_.push_back(MostValues(query, key));
  }

  double operator()(const KeyList& keys) const {
    double groups = 1;
    for (const int key : keys) groups *= values_[key];
    return groups;
  }

 private:
  std::vector<double> values_;
};

// How many more scans half of the limits can give a useful sample. None if all rows may be read.
size_t AffordableScans(const BoundQuery& query, size_t scans) {
  constexpr double kMost = 32;
  constexpr double kRowsEach = 4096;
  constexpr double kSecondsEach = 1e-3;
  constexpr double kJoulesEach = 5e-3;
  const Budget& budget = query.budget;
  const auto table = static_cast<double>(LargestTable(query));
  double rows = budget.rows ? static_cast<double>(*budget.rows) : kInfinity;
  if (budget.row_share) rows = *budget.row_share * table;
  if (!budget.seconds && !budget.joules && rows >= table * static_cast<double>(scans)) return 0;
  return static_cast<size_t>(
      std::min({kMost, rows / 2 / kRowsEach, budget.seconds.value_or(kInfinity) / 2 / kSecondsEach,
                budget.joules.value_or(kInfinity) / 2 / kJoulesEach}));
}

std::vector<KeyList> ShareScans(const BoundQuery& query, std::span<const KeyList> sets) {
  // A scan by the keys of several sets takes longer than two or three by those of each, and far
  // more rows to bound, unless its groups are few. But only the groups of one scan are judged
  // together.
  const double most_groups = sets.size() > 3 || AreRowsLinked(query) ? 256 : kFewGroups;
  const MostGroups groups_by(query);
  std::vector<KeyList> scans;
  for (const KeyList& set : sets) {
    const auto joins = [&](KeyList& scan) {
      KeyList both;
      std::ranges::set_union(scan, set, std::back_inserter(both));
      const double groups = groups_by(both);
      if (groups <= most_groups) scan = std::move(both);
      return groups <= most_groups;
    };
    if (std::ranges::none_of(scans, joins)) scans.push_back(set);
  }
  return scans;
}

size_t Include(std::vector<Aggregate>& aggregates, AggregateFunction function,
               const Aggregate& like) {
  const auto [argument, type] = TypeAggregate(function, like.argument);
  return Intern(aggregates, Aggregate{function, argument, like.filter, type}, SameAggregate);
}

Ingredients IngredientsOf(size_t aggregate, std::vector<Aggregate>& aggregates) {
  using enum AggregateFunction;
  const AggregateFunction function = aggregates[aggregate].function;
  const auto include = [&](AggregateFunction other) {
    return Include(aggregates, other, aggregates[aggregate]);
  };
  if (function == kCount || function == kSum || IsExtreme(function)) return {};
  if (function == kAvg) return {.count = include(kCount), .sum = include(kSum)};
  return {.count = include(kCount), .mean = include(kAvg), .variance = include(kVarPop)};
}

}  // namespace

bool AreRowsLinked(const BoundQuery& query) {
  const auto reads = [&](const OrderKey& key) { return ReadsAggregate(*key.expression, query); };
  return !query.report->windows.empty() ||
         ((query.limit || query.offset > 0) && std::ranges::any_of(query.order, reads));
}

size_t ScanFor(const BoundQuery& query, const KeyList& set, std::span<const KeyList> scans) {
  const bool merges = CanMerge(query);
  Spend(scans.size());
  return std::ranges::find_if(scans,
                              [&](const KeyList& scan) {
                                return merges ? std::ranges::includes(scan, set) : scan == set;
                              }) -
         scans.begin();
}

std::vector<KeyList> ChooseScans(const BoundQuery& query) {
  std::vector<KeyList> scans;
  for (KeyList& set : DistinctSets(*query.report)) {
    if (ScanFor(query, set, scans) == scans.size()) scans.push_back(std::move(set));
  }
  if (scans.size() > 1 && CanMerge(query)) scans = ShareScans(query, scans);
  if (scans.size() > kMostScans) {
    throw Error(fmt::format(
        "the grouping sets would take {} scans of the table, and at most {} are allowed. {}",
        scans.size(), kMostScans,
        CanMerge(query) ? "Use fewer sets, or add one that holds the keys of the others"
                        : "A quantile or a distinct count takes one for each set: use fewer sets"));
  }
  return scans;
}

std::vector<KeyList> AddCoarseScans(const BoundQuery& query, std::vector<KeyList> scans) {
  // Merging so many groups loses about as much as sharing a limit between scans.
  constexpr double kMostMerged = 4;
  const size_t affordable = AffordableScans(query, scans.size());
  if (affordable == 0) return scans;
  const MostGroups groups_by(query);
  std::vector<KeyList> added;
  for (KeyList& set : DistinctSets(*query.report)) {
    const auto serves = [&](const KeyList& scan) {
      return scan == set || (std::ranges::includes(scan, set) && groups_by(scan) <= kMostMerged);
    };
    Spend(scans.size() + added.size());
    if (std::ranges::none_of(scans, serves) && std::ranges::none_of(added, serves))
      added.push_back(std::move(set));
  }
  const auto fineness = [&](const KeyList& keys) {
    return std::pair(groups_by(keys), keys.size());
  };
  std::ranges::stable_sort(added, {}, fineness);
  added.resize(std::min(added.size(), affordable));
  scans.insert(scans.end(), added.begin(), added.end());
  std::ranges::stable_sort(scans, {}, fineness);
  return scans;
}

ReportPlan::ReportPlan(BoundQuery report_query, std::span<const KeyList> scan_keys)
    : query(std::move(report_query)), scans(scan_keys.size()), aggregates(query.aggregates) {
  // A scan that is not judged with the whole report has to be exact.
  DropApproximateNames(aggregates);
  std::vector<size_t> scan_of_level;
  for (const KeyList& keys : scan_keys) {
    scan_of_level.push_back(levels.size());
    levels.push_back({keys});
  }
  const auto level_of = [&](const KeyList& set) -> size_t {
    Spend(levels.size());
    return std::ranges::find(levels, set, &LevelPlan::keys) - levels.begin();
  };
  for (KeyList& set : DistinctSets(report())) {
    if (level_of(set) < levels.size()) continue;
    // The latest level that holds its keys is the coarsest.
    const size_t scan = ScanFor(query, set, scan_keys);
    size_t source = levels.size() - 1;
    while (scan_of_level[source] != scan || !std::ranges::includes(levels[source].keys, set))
      --source;
    scan_of_level.push_back(scan);
    levels.push_back({std::move(set), source});
  }
  for (const KeyList& set : report().sets) level_of_set.push_back(level_of(set));

  if (query.budget.groups_above > 0 || query.budget.is_limited())
    row_count = Include(aggregates, AggregateFunction::kCount, {});
  for (size_t i = 0; levels.size() > scans && i < aggregates.size(); ++i)
    ingredients.push_back(IngredientsOf(i, aggregates));
}

size_t GroupsInTime(const ReportPlan& plan) {
  constexpr double kSecondsPerValue = 1e-7;
  constexpr size_t kValuesPerWindow = 4;
  // A report of so many rows is worth more than the time that cutting it would save.
  constexpr double kFewRows = 4096;
  const BoundQuery& query = plan.query;
  if (!query.budget.seconds) return SIZE_MAX;
  const auto values =
      static_cast<double>(query.keys.size() + plan.aggregates.size() + query.outputs.size() +
                          kValuesPerWindow * plan.report().windows.size());
  const double rows = std::max(*query.budget.seconds / 10 / (kSecondsPerValue * values), kFewRows);
  return static_cast<size_t>(
      std::clamp(rows / static_cast<double>(plan.level_of_set.size()), kFewGroups, 0x1p62));
}

}  // namespace circa::reports
