#include <algorithm>

#include "base/random.h"
#include "circa/shards.h"
#include "runtime/engine.h"
#include "runtime/join/derived_cache.h"
#include "runtime/shard/division.h"
#include "storage/checksums.h"
#include "storage/segment_file.h"

namespace circa {
namespace {

shards::Snapshot SnapshotOf(const std::shared_ptr<const Table>& table, DerivedCache& cache) {
  const auto contents = cache.Get<uint64_t>(Lineage{"contents of "} + Lineage::Of(table), [&] {
    uint64_t hash = 0;
    for (const auto& segment : table->segments) hash = RandomAt(hash, ContentChecksum(*segment));
    return std::make_shared<const uint64_t>(hash);
  });
  return {table->name, table->fields, table->rows, *contents};
}

}  // namespace

ShardMessage Shard::Respond(const Database& shard, std::span<const uint8_t> request) {
  const shards::Question question = shards::DecodeQuestion(request);
  Engine& engine = *shard.engine_;
  shards::State state{question.shard, question.round, Checksum(request)};

  std::vector<std::shared_ptr<const Table>> pinned;
  const TableFinder pin = [&](std::string_view name) {
    const auto found = std::ranges::find_if(
        pinned, [&](const auto& table) { return SameName(table->name, name); });
    return found != pinned.end() ? *found : pinned.emplace_back(engine.catalog().Find(name));
  };
  const shards::Division division(question, engine.Parse(question.sql)->statement, pin);
  for (const auto& table : pinned) {
    engine.cache().Renew(table->name, table);
    state.tables.push_back(SnapshotOf(table, engine.cache()));
  }

  Meter meter(nullptr);
  const WatchScope scope(&meter);
  const Compiler compiler{division.zone, &engine.workers(), {shard.engine_, &engine.cache()}};
  const ProcedurePtr procedure = compiler.Compile(division.part);
  const Machine machine{engine.workers(), engine.speeds(), engine.profile()};
  const std::function<void(const Timing&)> learn = [](const Timing&) {};
  const RunSettings settings{
      .seed = RandomAt(RandomAt(question.options.seed, question.shard), question.round),
      .with_intervals = division.estimates};
  const Answer answer = procedure->Start({settings, {}, meter, machine, learn})->Next();

  state.info = answer.info;
  state.rows = answer.rows;
  for (const size_t place : answer.places) state.columns.push_back(answer.columns[place]);
  return Encode(state);
}

}  // namespace circa
