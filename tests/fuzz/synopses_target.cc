// The input is anything that has the frame of a synopsis. Its length and checksum are mended.
#include <array>

#include "circa/estimator.h"
#include "circa/shards.h"
#include "synopses/bytes.h"
#include "tests/fuzz/tables.h"
#include "tests/fuzz/targets.h"
#include "tests/synopses/examples.h"

namespace circa::fuzz {
namespace {

using estimator::Estimator;
using estimator::Measure;
using estimator::RoundState;
using synopses::Bytes;
using synopses::Synopsis;

Estimator NewEstimator() {
  Estimator estimator({.strata = {{1000, {{}, {0, 9}, {0, 9}}}},
                       .measures = {Measure::kCount, Measure::kSum, Measure::kMean},
                       .groups = 2,
                       .error = {.relative = 0.1}});
  estimator.Resize({4});
  return estimator;
}

const Database& TheShard() {
  static const Database kShard = [] {
    Database database = SmallDatabase();
    LoadMixed(database, "t");
    return database;
  }();
  return kShard;
}

ShardedQuery NewShardedQuery() {
  return {"SELECT s, sum(n), avg(price), max(d) FROM t WHERE a < $1 GROUP BY s ERROR WITHIN 5%",
          {.sharded_tables = {"t"}, .parameters = {Value::Integer(5)}, .time_zone = "UTC"}};
}

void UseSynopsis(const Bytes& bytes) {
  const std::unique_ptr<Synopsis> synopsis = Synopsis::Deserialize(bytes);
  Require(synopsis->bytes() <= 1024 + 64 * bytes.size(), "memory is in proportion to the bytes");
  try {
    Use(*synopsis);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may hold values of another type
  }
  try {
    Synopsis::Deserialize(synopsis->Serialize());
  } catch (const Error& error) {
    throw std::logic_error(std::string("what was written cannot be read: ") + error.what());
  }
}

void UseRoundState(const Bytes& bytes) {
  const RoundState state = RoundState::Deserialize(bytes);
  Estimator estimator = NewEstimator();
  RoundState merged = estimator.NewState();
  merged.Merge(state);
  estimator.EndRound(merged);
  for (const size_t measure : {0, 1, 2}) estimator.At(1, measure);
}

void UseRequest(const Bytes& bytes) { Shard::Respond(TheShard(), bytes); }

void UseShardState(const Bytes& bytes) { NewShardedQuery().Merge(std::array{bytes}); }

bool Accepts(void (*use)(const Bytes&), const Bytes& bytes) try {
  use(bytes);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

bool RunSynopses(std::string_view input) {
  constexpr size_t kFrameBytes = 22;
  constexpr size_t kKindOffset = 5;
  Bytes bytes(input.begin(), input.end());
  if (bytes.size() < kFrameBytes) return Accepts(UseSynopsis, bytes);
  bytes = synopses::Sealed(std::move(bytes));
  if (bytes[kKindOffset] < 128) return Accepts(UseSynopsis, bytes);
  return Accepts(UseRoundState, bytes) || Accepts(UseRequest, bytes) ||
         Accepts(UseShardState, bytes);
}

std::vector<std::string> SynopsisSeeds() {
  std::vector<Bytes> examples = synopses::Examples();
  RoundState state = NewEstimator().NewState();
  const std::array values = {1.0, 2.5, 9.0, 0.0};
  state.Add({}, {values.size(), std::array{0, 1, 1, -1}, {{}, values, values}});
  examples.push_back(state.Serialize());
  examples.push_back(NewShardedQuery().Requests()[0]);
  examples.push_back(Shard::Respond(TheShard(), examples.back()));
  std::vector<std::string> seeds;
  for (const Bytes& example : examples) seeds.emplace_back(example.begin(), example.end());
  return seeds;
}

}  // namespace circa::fuzz
