#include "runtime/declare/declare.h"

#include "runtime/engine.h"

namespace circa {
namespace {

using Verb = Declaration::Verb;
using Snapshots = std::vector<std::shared_ptr<const Table>>;

Listing ShowIndexes(const Snapshots& tables) {
  using enum TypeId;
  Listing listing{{"name", kVarchar}, {"table", kVarchar}, {"columns", kVarchar}};
  for (const auto& table : tables) {
    for (const IndexDeclaration& index : table->indexes) {
      listing.AddRow({Value::Text(index.name), Value::Text(table->name),
                      Value::Text(ColumnList(*table, index.columns))});
    }
  }
  return listing;
}

}  // namespace

std::string ColumnList(const Table& table, std::span<const int> columns) {
  std::string list;
  for (const int column : columns) list += (list.empty() ? "" : ", ") + table.fields[column].name;
  return list;
}

Listing Declare(const Declaration& declaration, Engine& engine) {
  if (declaration.is_sample) throw Error("a sample is not supported");
  Catalog& catalog = engine.catalog();
  if (declaration.verb == Verb::kShow) {
    return ShowIndexes(declaration.table.empty() ? catalog.Snapshots()
                                                 : Snapshots{catalog.Find(declaration.table)});
  }
  if (declaration.verb == Verb::kDrop) {
    catalog.DropIndex(declaration.name, declaration.is_lenient);
  } else {
    catalog.CreateIndex(
        {declaration.name, declaration.table, declaration.columns, declaration.is_lenient});
  }
  engine.ForgetPlans();
  return {};
}

}  // namespace circa
