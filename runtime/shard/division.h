#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "planner/statement.h"
#include "runtime/report/report_plan.h"
#include "runtime/shard/messages.h"

namespace circa::shards {

// The places of what an aggregate follows from, among the aggregates of its scan's part.
struct Source {
  // The same function; the sum for an average; var_pop for a variance. If it needs frequencies,
  // this is the number of their part instead.
  int value = 0;
  int count = 0;  // for an average or a variance
  int mean = 0;   // for a variance
};

// A query without subqueries or a report. The part of an aggregation lists the keys and then its
// aggregates, for all groups. That of a selection lists the outputs and then the keys of the order,
// for the leading rows.
struct Scan {
  BoundQuery query;
  size_t part = 0;
  std::vector<Source> sources;  // by aggregate of `query`
};

// The query, or the subquery whose turn it is, as what each shard computes and what is left to do.
// Both sides make the same one from the same question.
struct Division {
  // Throws Error, naming the feature, if the query does not divide.
  Division(const Question& question, const ParsedStatement& statement, const TableFinder& find);

  TimeZone zone;
  BoundQuery asked;
  BoundQuery whole;  // with constants for its own subqueries
  bool is_subquery = false;
  std::optional<reports::ReportPlan> report;
  std::vector<Scan> scans;  // the report's, or else just `whole`
  // They have no budget. One of frequencies lists the keys, a value and the count of its rows.
  std::vector<BoundQuery> parts;
  size_t shards = 1;       // that have work: only the first, if it reads just copies
  bool estimates = false;  // whether samples of its one part can serve its budget
};

bool IsSharded(std::string_view table, const ShardedQueryOptions& options);

// Whether the function follows only from how often each value occurs.
bool NeedsFrequencies(AggregateFunction function);

// Throws the Error for a limit on a query that shards cannot sample.
[[noreturn]] void RefuseLimit();

}  // namespace circa::shards
