// What a coordinator and its shards tell each other. The bytes have the frame of a synopsis.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/vector.h"
#include "circa/shards.h"

namespace circa::shards {

struct Question {
  std::string sql;
  ShardedQueryOptions options;
  uint64_t shard = 0;
  uint64_t round = 0;
};

// A table as one shard had it.
struct Snapshot {
  std::string name;
  std::vector<Field> fields;
  uint64_t rows = 0;
  uint64_t contents = 0;  // a hash of its segments as they are stored

  bool operator==(const Snapshot&) const = default;
};

struct State {
  uint64_t shard = 0;
  uint64_t round = 0;
  uint64_t request = 0;  // the checksum of its bytes
  std::vector<Snapshot> tables;
  // Only `guarantee`, `budget_met`, `all_groups`, `threads`, `joules` and the counts of rows and
  // bytes read travel.
  QueryInfo info;
  size_t rows = 0;
  std::vector<Vector> columns;
};

ShardMessage Encode(const Question& question);
ShardMessage Encode(const State& state);
// These throw Error for any other bytes.
Question DecodeQuestion(std::span<const uint8_t> bytes);
State DecodeState(std::span<const uint8_t> bytes);

}  // namespace circa::shards
