#include <algorithm>

#include "base/random.h"
#include "circa/shards.h"
#include "runtime/engine.h"
#include "runtime/join/derived_cache.h"
#include "runtime/procedure/parts.h"
#include "runtime/procedure/scan_procedure.h"
#include "runtime/seek/indexed_procedure.h"
#include "runtime/shard/draw.h"
#include "runtime/shard/steps.h"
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

  if (question.step == shards::Step::kNothing || question.shard >= division.shards)
    return Encode(state);

  Meter meter(nullptr);
  const WatchScope scope(&meter);
  const bool is_limited = division.whole.budget.is_limited();
  // Later steps are on the rest of the first one's scan, even if an index has been declared since.
  const bool is_first = question.step == shards::Step::kFirst;
  const Compiler compiler{.zone = division.zone,
                          .workers = &engine.workers(),
                          .cache = {shard.engine_, &engine.cache()},
                          .uses_indexes = is_first && !is_limited,
                          .uses_synopses = !division.estimates};
  const Machine machine{engine.workers(), engine.speeds(), engine.profile()};
  const std::function<void(const Timing&)> learn = [](const Timing&) {};
  const Request run{{}, {}, meter, machine, learn};
  Parts parts(run);
  for (const BoundQuery& part : division.parts) {
    const ProcedurePtr procedure = compiler.Compile(part);
    if (division.estimates && !Seeks(*procedure, run)) {
      const auto* scan = dynamic_cast<const ScanProcedure*>(&WithoutIndexes(*procedure));
      if (scan == nullptr && is_limited) shards::RefuseLimit();
      if (scan != nullptr && TakeStep(question, division, scan->plan(), machine, state)) break;
    }
    const Answer answer = parts.Finish(procedure, {});
    state.info = answer.info;
    state.parts.push_back(shards::RowsIn(answer));
  }
  return Encode(state);
}

}  // namespace circa
