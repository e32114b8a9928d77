#include "runtime/seek/index_statements.h"

#include "runtime/declare/declare.h"
#include "runtime/engine.h"
#include "runtime/join/derived_cache.h"
#include "runtime/seek/index_maker.h"
#include "runtime/seek/seek_index.h"

namespace circa {
namespace {

using Snapshots = std::vector<std::shared_ptr<const Table>>;

uint64_t BytesOf(const RareSplit& split) {
  uint64_t bytes = 0;
  for (const RareSplit::Part& part : split.parts) {
    for (const auto& segment : part.segments) bytes += segment->image->size;
  }
  return bytes;
}

Listing ShowIndexes(const Snapshots& tables) {
  using enum TypeId;
  Listing listing{{"name", kVarchar},         {"table", kVarchar},          {"columns", kVarchar},
                  {"distinct_keys", kBigInt}, {"largest_fan_out", kBigInt}, {"rare_rows", kBigInt},
                  {"bytes", kBigInt}};
  const auto count = [](uint64_t number) { return Value::Integer(static_cast<int64_t>(number)); };
  for (const auto& table : tables) {
    for (const auto& stored : table->indexes) {
      const SeekIndex index(table, *stored);
      listing.AddRow({Value::Text(stored->name), Value::Text(table->name),
                      Value::Text(ColumnList(*table, stored->columns)),
                      count(index.distinct_keys()), count(index.fan_out()),
                      count(stored->split.rows), count(index.bytes() + BytesOf(stored->split))});
    }
  }
  return listing;
}

}  // namespace

Listing DeclareIndex(const Declaration& declaration, Engine& engine) {
  Catalog& catalog = engine.catalog();
  if (declaration.verb == Declaration::Verb::kShow)
    return ShowIndexes(declaration.table.empty() ? catalog.Snapshots()
                                                 : Snapshots{catalog.Find(declaration.table)});
  if (declaration.verb == Declaration::Verb::kDrop) {
    // The cache would keep the snapshot that has the index.
    engine.cache().Renew(catalog.DropIndex(declaration.name, declaration.is_lenient), nullptr);
  } else {
    engine.workers().Run(engine.workers().count(), [&] {
      catalog.CreateIndex(
          {declaration.name, declaration.table, declaration.columns, declaration.is_lenient},
          IndexMakerWithin(engine.cache()));
    });
  }
  engine.ForgetPlans();
  return {};
}

}  // namespace circa
