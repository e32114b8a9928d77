#include "runtime/declare/declare.h"

#include "runtime/engine.h"
#include "runtime/seek/index_statements.h"

namespace circa {

std::string ColumnList(const Table& table, std::span<const int> columns) {
  std::string list;
  for (const int column : columns) list += (list.empty() ? "" : ", ") + table.fields[column].name;
  return list;
}

Listing Declare(const Declaration& declaration, Engine& engine) {
  if (declaration.is_sample) throw Error("a sample is not supported");
  return DeclareIndex(declaration, engine);
}

}  // namespace circa
