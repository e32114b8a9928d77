// What a coordinator and its shards tell each other. The bytes have the frame of a synopsis.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bounds.h"
#include "base/vector.h"
#include "circa/shards.h"
#include "stats/moments.h"

namespace circa::shards {

// A shard's first step answers exactly for some or all of its rows. The later ones are on the rest.
enum class Step : uint8_t { kFirst, kSample, kFinish, kNothing };

// A sample of rung k has 2^k times the rows of the first.
inline constexpr uint64_t kRungs = 17;

struct Question {
  std::string sql;
  ShardedQueryOptions options;
  uint64_t shard = 0;
  uint64_t round = 0;
  std::vector<Value> subqueries;  // those that earlier rounds have worked out
  Step step = Step::kFirst;
  uint64_t rung = 0;
  bool sweeps = false;  // whether to read all keys, if the sample does not prove its list of groups
};

// A table as one shard had it.
struct Snapshot {
  std::string name;
  std::vector<Field> fields;
  uint64_t rows = 0;
  uint64_t contents = 0;  // a hash of its segments as they are stored

  bool operator==(const Snapshot&) const = default;
};

struct Rows {
  size_t count = 0;
  std::vector<Vector> columns;

  // The other has columns of the same types, unless this has none yet.
  void Append(const Rows& other);
};

// The values x of one aggregate in one group, each of which was drawn with a weight w.
struct Tally {
  double seen = 0;
  Moments estimate;  // weighted by w
  Moments exposure;  // weighted by w², without the strata that were read whole
};

// What the statistics say of one aggregate in the strata that were not read whole.
struct Reach {
  Bounds values = Bounds::Empty();
  double weight = 0;  // the largest w
  double pivot = 0;
  double first = 0;   // at least w · |x − pivot|
  double second = 0;  // at least w · (x − pivot)²
};

struct Sample {
  Rows groups;                 // the answer to the part from the rows drawn, unweighted
  std::vector<Tally> tallies;  // by group, then by aggregate
  std::vector<Reach> reaches;  // by aggregate
  // Two shards that have none of these in common were shuffled independently.
  std::vector<uint64_t> shuffles;
  bool is_complete = false;  // the rest has no other group
  double most_groups = 0;    // that the statistics allow
  double least_share = 0;    // that was drawn of any stratum
};

// Predicted from fixed constants.
struct Seconds {
  double exact = 0;   // for all rows
  double rest = 0;    // for those that the first step leaves
  double sample = 0;  // for this step's
  double sweep = 0;
};

struct State {
  uint64_t shard = 0;
  uint64_t round = 0;
  uint64_t request = 0;  // the checksum of its bytes
  std::vector<Snapshot> tables;
  // Only `stopped_by`, `threads`, `joules` and the counts of rows and bytes read travel.
  QueryInfo info;
  std::vector<Rows> parts;  // the exact answers to the division's, if this step has any
  bool has_rest = false;
  std::optional<Sample> sample;  // of the rest
  Seconds seconds;
};

ShardMessage Encode(const Question& question);
ShardMessage Encode(const State& state);
// These throw Error for any other bytes.
Question DecodeQuestion(std::span<const uint8_t> bytes);
State DecodeState(std::span<const uint8_t> bytes);

}  // namespace circa::shards
