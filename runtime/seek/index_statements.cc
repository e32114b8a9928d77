#include "runtime/seek/index_statements.h"

#include "runtime/declare/declare.h"
#include "runtime/engine.h"
#include "runtime/seek/seek_index.h"

namespace circa {
namespace {

using Snapshots = std::vector<std::shared_ptr<const Table>>;

// With the rows of its rare values, so that no query has to wait for those.
std::shared_ptr<const SeekIndex> BuildWhole(const std::shared_ptr<const Table>& table,
                                            const std::vector<int>& columns, Engine& engine) {
  auto index = SeekIndex::Of(table, columns, engine.cache(), engine.workers());
  if (index->rare_values().rows() > 0) index->rare_values().Rows(engine.cache(), engine.workers());
  return index;
}

Listing ShowIndexes(const Snapshots& tables, Engine& engine) {
  using enum TypeId;
  Listing listing{{"name", kVarchar},         {"table", kVarchar},          {"columns", kVarchar},
                  {"distinct_keys", kBigInt}, {"largest_fan_out", kBigInt}, {"rare_rows", kBigInt},
                  {"bytes", kBigInt}};
  const auto count = [](uint64_t number) { return Value::Integer(static_cast<int64_t>(number)); };
  for (const auto& table : tables) {
    for (const IndexDeclaration& declared : table->indexes) {
      const auto index = BuildWhole(table, declared.columns, engine);
      const RareValues& rare = index->rare_values();
      listing.AddRow({Value::Text(declared.name), Value::Text(table->name),
                      Value::Text(ColumnList(*table, declared.columns)),
                      count(index->distinct_keys()), count(index->fan_out()), count(rare.rows()),
                      count(index->bytes() + index->rare_rows().bytes())});
    }
  }
  return listing;
}

}  // namespace

Listing DeclareIndex(const Declaration& declaration, Engine& engine) {
  Catalog& catalog = engine.catalog();
  if (declaration.verb == Declaration::Verb::kShow)
    return ShowIndexes(declaration.table.empty() ? catalog.Snapshots()
                                                 : Snapshots{catalog.Find(declaration.table)},
                       engine);
  if (declaration.verb == Declaration::Verb::kDrop) {
    catalog.DropIndex(declaration.name, declaration.is_lenient);
    for (const auto& table : catalog.Snapshots()) SeekIndex::DropUndeclared(table, engine.cache());
  } else {
    // An index that cannot be built is not declared.
    const Creation creation{declaration.name, declaration.table, declaration.columns,
                            declaration.is_lenient};
    const std::shared_ptr<const Table> table = catalog.Find(creation.table);
    BuildWhole(table, PlacesOf(creation, table->fields), engine);
    catalog.CreateIndex(creation);
  }
  engine.ForgetPlans();
  return {};
}

}  // namespace circa
