#include "runtime/declare/declare.h"

#include "runtime/declare/sample_listings.h"
#include "runtime/engine.h"
#include "runtime/seek/index_statements.h"
#include "runtime/stored/sample_maker.h"

namespace circa {

std::string ColumnList(const Table& table, std::span<const int> columns) {
  std::string list;
  for (const int column : columns) list += (list.empty() ? "" : ", ") + table.fields[column].name;
  return list;
}

Listing Declare(const Declaration& declaration, Engine& engine) {
  if (!declaration.is_sample) return DeclareIndex(declaration, engine);
  using Verb = Declaration::Verb;
  Catalog& catalog = engine.catalog();
  Listing listing;
  engine.workers().Run(engine.workers().count(), [&] {
    if (declaration.verb == Verb::kCreate) {
      catalog.CreateSample(
          {declaration.name, declaration.table, declaration.columns, declaration.is_lenient},
          declaration.bias, declaration.size, SampleMaker());
      engine.ForgetPlans();
    } else if (declaration.verb == Verb::kDrop) {
      catalog.DropSample(declaration.name, declaration.is_lenient);
      engine.ForgetPlans();
    } else {
      const auto tables = declaration.table.empty() ? catalog.Snapshots()
                                                    : std::vector{catalog.Find(declaration.table)};
      listing = declaration.verb == Verb::kShow
                    ? ShowSamples(tables)
                    : AdviseSamples(tables, engine.log(), declaration.size);
    }
  });
  return listing;
}

}  // namespace circa
