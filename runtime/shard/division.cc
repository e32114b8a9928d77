#include "runtime/shard/division.h"

#include <fmt/core.h>

#include <algorithm>

#include "expression/build.h"
#include "expression/quantile.h"
#include "planner/query_rewrite.h"
#include "planner/source.h"
#include "runtime/answer.h"
#include "runtime/estimate/judge.h"
#include "runtime/report/scan_query.h"
#include "runtime/subquery/substitution.h"
#include "storage/table.h"

namespace circa::shards {
namespace {

using enum AggregateFunction;

[[noreturn]] void Refuse(std::string_view what, std::string_view way_out) {
  throw Error(fmt::format("cannot run {} on shards. {}", what, way_out));
}

bool ReadsShards(const BoundQuery& query, const ShardedQueryOptions& options) {
  const auto is_sharded = [&](const Relation& relation) {
    return relation.derived != nullptr ? ReadsShards(*relation.derived, options)
                                       : IsSharded(relation.table->name, options);
  };
  return std::ranges::any_of(query.relations, is_sharded) ||
         std::ranges::any_of(query.subqueries,
                             [&](const auto& inner) { return ReadsShards(*inner, options); });
}

// How often the query itself joins a sharded table. Throws if one is read in any other way.
int CountSharded(const BoundQuery& query, const ShardedQueryOptions& options) {
  int count = 0;
  for (const Relation& relation : query.relations) {
    if (relation.derived != nullptr) {
      if (ReadsShards(*relation.derived, options))
        Refuse("a subquery in FROM that reads a sharded table",
               "Name that table in the outermost FROM");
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

// The first subquery that `known` has no value for, which sets `is_subquery`, or else the query.
// Either has constants in place of its own subqueries.
BoundQuery Pending(const BoundQuery& query, std::span<const Value>& known, bool& is_subquery) {
  std::vector<ExpressionPtr> values;
  for (const auto& subquery : query.subqueries) {
    BoundQuery inner = Pending(*subquery, known, is_subquery);
    if (known.empty()) {
      is_subquery = true;
      inner.budget = {};
      inner.has_budget = false;
      inner.limit = std::min<uint64_t>(inner.limit.value_or(2), 2);
      return inner;
    }
    values.push_back(MakeConstant(known.front()));
    known = known.subspan(1);
  }
  return values.empty() ? query : subquery::Substitute(query, values);
}

BoundQuery RowsOf(const BoundQuery& query) {
  return {.relations = query.relations,
          .filter = query.filter,
          .is_aggregation = query.is_aggregation,
          .keys = query.keys};
}

void AddOutput(BoundQuery& part, size_t input) {
  const size_t keys = part.keys.size();
  const Type type = input < keys ? part.keys[input]->type : part.aggregates[input - keys].type;
  part.outputs.push_back({"", MakeInput(static_cast<int>(input), type)});
}

Aggregate CountOfRows() { return {.type = TypeAggregate(kCount, nullptr).type}; }

BoundQuery FrequenciesOf(const BoundQuery& query, const Aggregate& aggregate) {
  BoundQuery part = RowsOf(query);
  if (aggregate.filter != nullptr)
    part.filter = part.filter == nullptr ? aggregate.filter
                                         : MakeCall("and", {part.filter, aggregate.filter}, {});
  const int value = Intern(part.keys, aggregate.argument, SameOrBothNull);
  part.aggregates = {CountOfRows()};
  for (size_t key = 0; key < query.keys.size(); ++key) AddOutput(part, key);
  AddOutput(part, value);
  AddOutput(part, part.keys.size());
  return part;
}

Source SourceOf(const Aggregate& aggregate, std::vector<Aggregate>& parts) {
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
    case kTopK:
      Refuse("approx_top_k", "Use GROUP BY with ORDER BY count(*) DESC and a LIMIT");
    default:
      return {add(kVarPop), add(kCount), add(kAvg)};
  }
}

Scan Divide(BoundQuery query, std::vector<BoundQuery>& parts) {
  Scan scan{.part = parts.size()};
  BoundQuery part = RowsOf(query);
  parts.emplace_back();
  for (const Aggregate& aggregate : query.aggregates) {
    scan.sources.push_back(NeedsFrequencies(aggregate.function)
                               ? Source{Intern(parts, FrequenciesOf(query, aggregate), SameQuery)}
                               : SourceOf(aggregate, part.aggregates));
  }
  if (query.is_aggregation) {
    if (part.keys.empty() && part.aggregates.empty()) part.aggregates = {CountOfRows()};
    for (size_t i = 0; i < part.keys.size() + part.aggregates.size(); ++i) AddOutput(part, i);
  } else {
    part.outputs = query.outputs;
    for (const OrderKey& key : query.order) part.outputs.push_back({"", key.expression});
    if (query.limit) {
      part.order = query.order;
      part.limit = RowsReached(query.offset, query.limit);
    }
  }
  parts[scan.part] = std::move(part);
  scan.query = std::move(query);
  return scan;
}

reports::ReportPlan ExactPlanOf(BoundQuery query) {
  query.budget = {};
  query.has_budget = false;
  // All sides have to choose the same scans, so the statistics must have no say.
  BoundQuery blind = query;
  blind.relations.clear();
  return {std::move(query), reports::ChooseScans(blind)};
}

}  // namespace

bool IsSharded(std::string_view table, const ShardedQueryOptions& options) {
  return std::ranges::any_of(options.sharded_tables,
                             [&](const std::string& name) { return SameName(name, table); });
}

bool NeedsFrequencies(AggregateFunction function) {
  return function == kCountDistinct || IsQuantile(function);
}

void RefuseLimit() {
  Refuse("a limit on time or rows for this query",
         "Ask only for counts, sums, averages, extremes and variances of numbers, without "
         "subqueries, grouping sets, windows, many-to-many joins or CONFIDENCE 100%, or use ERROR "
         "WITHIN alone");
}

Division::Division(const Question& question, const ParsedStatement& statement,
                   const TableFinder& find)
    : zone(TimeZone::Named(question.options.time_zone)) {
  if (statement.kind != StatementKind::kSelect || statement.explain != Explain::kNo)
    Refuse("anything but a plain SELECT", "Open a shard as a database for that");
  asked = Bind(statement, find, question.options.parameters, zone);
  const Budget& budget = asked.budget;
  if (budget.joules) Refuse("a limit on energy", "Limit the time or the rows");
  std::span<const Value> known = question.subqueries;
  whole = Pending(asked, known, is_subquery);
  const int sharded = CountSharded(whole, question.options);
  if (sharded > 1) Refuse("a join of two sharded tables", "Copy one of them to every shard");
  shards = sharded == 1 ? question.options.shards : 1;

  if (whole.report == nullptr) {
    scans.push_back(Divide(whole, parts));
  } else {
    report.emplace(ExactPlanOf(whole));
    for (size_t scan = 0; scan < report->scans; ++scan)
      scans.push_back(Divide(reports::ScanQuery(*report, scan, 1), parts));
  }
  estimates = (whole.budget.error || whole.budget.is_limited()) && budget.confidence < 1 &&
              whole.is_aggregation && !report && parts.size() == 1 && Judge::CanJudge(whole);
  if (budget.is_limited() && (!estimates || !asked.subqueries.empty())) RefuseLimit();
}

}  // namespace circa::shards
