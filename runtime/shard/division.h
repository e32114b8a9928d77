#pragma once

#include <string_view>
#include <vector>

#include "planner/statement.h"
#include "runtime/shard/messages.h"

namespace circa::shards {

// A query as what each shard computes in one round, and what is left to do. Both sides make the
// same one from the same question.
struct Division {
  // Throws Error, naming the feature, if the query does not divide.
  Division(const Question& question, const ParsedStatement& statement, const TableFinder& find);

  // The places of what an aggregate follows from, among the aggregates of `part`.
  struct Source {
    int value = 0;  // the same function; the sum for an average; var_pop for a variance
    int count = 0;  // for an average or a variance
    int mean = 0;   // for a variance
  };

  TimeZone zone;
  BoundQuery whole;
  // Of an aggregation, it lists the keys and then its aggregates, for all groups. Of a selection,
  // the outputs and then the keys of the order, for the leading rows.
  BoundQuery part;
  std::vector<Source> sources;  // by aggregate of `whole`
  bool reads_shards = false;    // or else only copies, so that one shard has the whole answer
  bool estimates = false;       // `part` has an error budget, and its answer has intervals
};

bool IsSharded(std::string_view table, const ShardedQueryOptions& options);

}  // namespace circa::shards
