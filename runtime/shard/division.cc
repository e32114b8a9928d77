#include "runtime/shard/division.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "expression/build.h"
#include "planner/query_rewrite.h"
#include "planner/source.h"
#include "runtime/answer.h"
#include "runtime/estimate/judge.h"
#include "storage/table.h"

namespace circa::shards {
namespace {

using enum AggregateFunction;

// The rounds that estimate; the one after them is exact. Their terms are fixed beforehand and their
// shares of the risk add up to 1, so all intervals of all shards and rounds hold together. That is
// a union bound, which holds even if the shards' samples are not independent.
struct RoundTerms {
  double risk_share;
  double error_share;
};
constexpr std::array<RoundTerms, 2> kRounds = {{{0.75, 1}, {0.25, 0.2}}};
// Totals of one sign keep their relative error when they are added. That of a quotient doubles.
constexpr double kErrorShareOfTotals = 0.98;
constexpr double kErrorShareOfQuotients = 0.47;
// An absolute error of a quotient says nothing of the one that its totals may have, so a budget
// with no relative error tries this one.
constexpr double kTrialError = 0.02;

[[noreturn]] void Refuse(std::string_view what, std::string_view way_out) {
  throw Error(fmt::format("cannot run {} on shards. {}", what, way_out));
}

// How often the query itself joins a sharded table. Throws if one is read in any other way.
int CountSharded(const BoundQuery& query, const ShardedQueryOptions& options) {
  if (!query.subqueries.empty())
    Refuse("a scalar subquery", "Run it first, and pass its value as a parameter");
  int count = 0;
  for (const Relation& relation : query.relations) {
    if (relation.derived != nullptr) {
      if (CountSharded(*relation.derived, options) > 0)
        Refuse("a subquery that reads a sharded table", "Name that table in the outermost FROM");
    } else if (IsSharded(relation.table->name, options)) {
      if (relation.kind != JoinKind::kInner)
        Refuse(fmt::format("an outer join, EXISTS or IN with the sharded table {} on its optional "
                           "side",
                           Cite(relation.table->name)),
               "Use an inner join");
      ++count;
    }
  }
  return count;
}

Division::Source Divide(const Aggregate& aggregate, std::vector<Aggregate>& parts) {
  const auto add = [&](AggregateFunction function) {
    const TypedAggregate typed = function == aggregate.function
                                     ? TypedAggregate{aggregate.argument, aggregate.type}
                                     : TypeAggregate(function, aggregate.argument);
    return Intern(parts, Aggregate{function, typed.argument, aggregate.filter, typed.type},
                  SameAggregate);
  };
  switch (aggregate.function) {
    case kCount:
    case kSum:
    case kMin:
    case kMax:
      return {add(aggregate.function)};
    case kAvg:
      return {add(kSum), add(kCount)};
    case kVarSamp:
    case kVarPop:
    case kStddevSamp:
    case kStddevPop:
      return {add(kVarPop), add(kCount), add(kAvg)};
    case kCountDistinct:
      Refuse("a distinct count", "GROUP BY its argument, or merge a sketch of each shard");
    case kTopK:
      Refuse("approx_top_k", "Use GROUP BY with ORDER BY count(*) DESC and a LIMIT");
    default:
      Refuse("a quantile or a median", "Merge a KLL sketch of each shard");
  }
}

Budget BudgetOfPart(const BoundQuery& whole, const RoundTerms& round, double shards) {
  const auto is_total = [](const Aggregate& aggregate) {
    const AggregateFunction function = aggregate.function;
    return function == kCount || function == kSum || function == kMin || function == kMax;
  };
  const auto is_plain = [&](const OutputColumn& output) {
    return output.expression->op == Op::kInput || !ReadsAggregate(*output.expression, whole);
  };
  const bool adds = std::ranges::all_of(whole.aggregates, is_total) &&
                    std::ranges::all_of(whole.outputs, is_plain);
  const double share = round.error_share * (adds ? kErrorShareOfTotals : kErrorShareOfQuotients);
  const ErrorBudget error = whole.budget.error.value_or(ErrorBudget{});
  double relative = std::max(error.relative, error.of_max);
  if (!adds && relative == 0 && error.absolute > 0) relative = kTrialError;
  // A group that is small in one shard may be large in the table, so a shard waives none.
  return {.error = ErrorBudget{.relative = share * relative,
                               .absolute = share * error.absolute / shards},
          .confidence = 1 - (1 - whole.budget.confidence) * round.risk_share / shards,
          .method = whole.budget.method,
          .objective = whole.budget.objective};
}

}  // namespace

bool IsSharded(std::string_view table, const ShardedQueryOptions& options) {
  return std::ranges::any_of(options.sharded_tables,
                             [&](const std::string& name) { return SameName(name, table); });
}

Division::Division(const Question& question, const ParsedStatement& statement,
                   const TableFinder& find)
    : zone(TimeZone::Named(question.options.time_zone)) {
  if (statement.kind != StatementKind::kSelect || statement.explain != Explain::kNo)
    Refuse("anything but a plain SELECT", "Open a shard as a database for that");
  whole = Bind(statement, find, question.options.parameters, zone);
  if (whole.budget.is_limited())
    Refuse("a limit on time, energy or rows", "Use ERROR WITHIN alone");
  if (whole.report != nullptr)
    Refuse("grouping sets or window functions", "Compute them from the result of a plain GROUP BY");
  const int sharded = CountSharded(whole, question.options);
  if (sharded > 1) Refuse("a join of two sharded tables", "Copy one of them to every shard");
  reads_shards = sharded == 1;

  part = {.relations = whole.relations,
          .filter = whole.filter,
          .is_aggregation = whole.is_aggregation,
          .keys = whole.keys};
  if (!whole.is_aggregation) {
    part.outputs = whole.outputs;
    for (const OrderKey& key : whole.order) part.outputs.push_back({"", key.expression});
    if (whole.limit) {
      part.order = whole.order;
      part.limit = RowsReached(whole.offset, whole.limit);
    }
    return;
  }
  for (const Aggregate& aggregate : whole.aggregates)
    sources.push_back(Divide(aggregate, part.aggregates));
  const auto list = [&](Type type) {
    part.outputs.push_back({"", MakeInput(static_cast<int>(part.outputs.size()), type)});
  };
  for (const ExpressionPtr& key : part.keys) list(key->type);
  for (const Aggregate& aggregate : part.aggregates) list(aggregate.type);

  estimates = whole.budget.error && question.round < kRounds.size() && Judge::CanJudge(whole);
  part.has_budget = estimates;
  if (estimates)
    part.budget = BudgetOfPart(whole, kRounds[question.round],
                               reads_shards ? static_cast<double>(question.options.shards) : 1);
}

}  // namespace circa::shards
