#include "runtime/seek/rare_groups.h"

#include <algorithm>

#include "planner/row_limit.h"
#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/estimate/judge.h"
#include "runtime/seek/equalities.h"
#include "runtime/seek/seek_work.h"
#include "runtime/seek/split_procedure.h"

namespace circa {
namespace {

// Why the groups cannot be worked out in two parts, or gain nothing by it.
std::string_view ObstacleToSplit(const BoundQuery& query, bool is_forced) {
  const Budget& budget = query.budget;
  if (!budget.error && !budget.rows && !budget.row_share)
    return "it serves only a budget of error or rows";
  if (budget.seconds || budget.joules) return "it cannot keep to a limit on time or energy";
  if (budget.confidence >= 1) return "CONFIDENCE 100% needs sure bounds";
  if (!Judge::CanJudge(query)) return "bounds cannot settle these outputs or this order";
  const Judge judge(query);
  const bool is_joint = query.criterion != nullptr || judge.ranks() || budget.groups_above > 0 ||
                        (budget.error && budget.error->of_max > 0);
  if (is_joint)
    return "the groups are compared with each other, so a sample can dismiss the small ones";
  return judge.MayDismiss() && !is_forced ? "HAVING may let a sample dismiss the small groups" : "";
}

// What a sample reads in all for a group of that many rows, if its values vary little, in rows of
// an exact scan.
double SampleCost(const Budget& budget, double scanned, uint64_t group_rows) {
  constexpr double kUsualError = 0.05;
  constexpr double kRowsAtFullError = 12;
  const double error = budget.error->relative > 0 ? budget.error->relative : kUsualError;
  return scanned *
         std::min(1.0, kRowsAtFullError / (error * error) / static_cast<double>(group_rows));
}

// `rare_rows` are those that an exact scan of the rare values reads, and `scanned` those of the
// whole table.
std::string_view WhyNotPays(const BoundQuery& query, const RareValues& rare, double rare_rows,
                            double scanned) {
  const double limit = RowLimit(query.budget, query.relations[0].table->rows);
  // Where the sample fails and all rows are read, the rare ones are a small surcharge.
  if (rare_rows * 7 > scanned) return "the zone maps spare most rows anyway";
  if (limit < scanned)
    return 2 * rare_rows > limit
               ? "the rare values would take most of the rows that the budget allows"
               : "";
  if (!query.budget.error) return "an exact scan fits the budget";
  if (limit < scanned + rare_rows)
    return "an exact scan fits the budget, and might not after the rare values";
  const double split = rare_rows + SampleCost(query.budget, scanned, rare.least_common());
  if (split > 0.7 * scanned) return "even the common values need most rows";
  return split > SampleCost(query.budget, scanned, rare.least_rare())
             ? "a sample serves the rare values too"
             : "";
}

double RowsToScan(const BoundQuery& query, const Table& table) {
  return static_cast<double>(AggregatePlan(query, table).scanned_rows);
}

// With a share of the table's rows as their number.
BoundQuery WithRowCount(BoundQuery query) {
  if (query.budget.row_share)
    query.budget.rows =
        static_cast<uint64_t>(RowLimit(query.budget, query.relations[0].table->rows));
  query.budget.row_share.reset();
  return query;
}

}  // namespace

const SeekIndex* IndexOfRareFilter(const BoundQuery& query, const BoundedPlan& plan) {
  if (query.relations.size() > 1 || plan.accesses.empty() || plan.accesses[0].probes.size() != 1)
    return nullptr;
  const IndexProbe& probe = plan.accesses[0].probes[0];
  const RareValues& rare = probe.index->rare_values();
  const Type type = query.relations[0].fields[probe.index->columns()[0]].type;
  return rare.rows() > 0 && rare.AreRare(AsKeys(*probe.parts[0].constants, type))
             ? probe.index.get()
             : nullptr;
}

RarePlan::RarePlan(const BoundQuery& query, const BoundedPlan& plan, const Compiler& compiler,
                   bool is_forced) {
  const std::shared_ptr<const Table>& table = query.relations[0].table;
  obstacle = "the query has several tables";
  if (query.relations.size() > 1) return;
  obstacle = "a placed table is read where it is";
  if (!compiler.replicas.empty()) return;
  if (const SeekIndex* index = IndexOfRareFilter(query, plan)) {
    const auto rows = index->rare_values().table();
    obstacle = "the zone maps spare most rows anyway";
    if (is_forced || RowsInReach(*rows, plan.accesses[0]) < RowsInReach(*table, plan.accesses[0]))
      procedure = CompileOnRareRows(WithRowCount(query), rows, compiler);
    return;
  }
  obstacle = "the query neither groups by an indexed column nor picks only its rare values";
  for (const auto& declaration : table->indexes) {
    const auto is_indexed = [&](const ExpressionPtr& key) {
      return key->op == Op::kInput && declaration->columns == std::vector{key->index};
    };
    if (std::ranges::none_of(query.keys, is_indexed)) continue;
    obstacle = ObstacleToSplit(query, is_forced);
    if (!obstacle.empty()) return;
    const auto index = SeekIndex::Of(table, *declaration, *compiler.cache);
    const RareValues& rare = index->rare_values();
    obstacle = "the table is small, or no few values hold most of its rows";
    if (rare.rows() == 0) continue;
    const auto rows = rare.table();
    const double rare_rows = RowsToScan(query, *rows);
    obstacle = rare_rows > RowLimit(query.budget, table->rows)
                   ? "it needs more rows than the budget allows"
               : is_forced ? ""
                           : WhyNotPays(query, rare, rare_rows, RowsToScan(query, *table));
    if (!obstacle.empty()) continue;
    procedure =
        CompileSplit(WithRowCount(query), rare, rows, static_cast<uint64_t>(rare_rows), compiler);
    return;
  }
}

}  // namespace circa
