// Queries on a table whose rows are spread over several databases, its shards. Each shard also
// holds a copy of every other table. The host only carries bytes between the two classes here.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "circa/database.h"

namespace circa {

using ShardMessage = std::vector<uint8_t>;

// The side that holds the rows.
class Shard {
 public:
  // Turns a request into a state. It keeps nothing between calls, so any process that can open the
  // shard may repeat one. Throws Error as a query does, and for one that shards cannot answer.
  static ShardMessage Respond(const Database& shard, std::span<const uint8_t> request);
};

struct ShardedQueryOptions {
  size_t shards = 1;
  std::vector<std::string> sharded_tables;
  uint64_t seed = 0;
  std::vector<Value> parameters;
  std::string time_zone;  // of all shards; empty takes that of this process
  // What a round of messages costs beside the shards' work. It decides where a sample is worth the
  // risk of another round. Give a constant, never a measurement, since answers follow from it.
  double round_seconds = 0.01;
};

// The side that asks. It needs no database. The promises of a budget hold for the whole
// table. Use it from one thread at a time.
class ShardedQuery {
 public:
  // Throws Error if the statement is malformed.
  ShardedQuery(std::string sql, ShardedQueryOptions options);
  ~ShardedQuery();

  // Those of the current round, by shard.
  std::vector<ShardMessage> Requests() const;
  // Takes a state of each shard, in any order. Returns the result, or nothing if another round
  // follows. Throws Error if a state is missing, doubled, stale or damaged, or if the shards do not
  // fit together; the round may then be tried again.
  std::optional<Result> Merge(std::span<const ShardMessage> states);

 private:
  struct Progress;
  std::unique_ptr<Progress> progress_;
};

}  // namespace circa
