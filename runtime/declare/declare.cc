#include "runtime/declare/declare.h"

#include "runtime/declare/sample_listings.h"
#include "runtime/declare/show_indexes.h"
#include "runtime/declare/show_synopses.h"
#include "runtime/engine.h"
#include "runtime/join/derived_cache.h"
#include "runtime/seek/index_maker.h"
#include "runtime/stored/sample_maker.h"
#include "runtime/summary/synopsis_maker.h"

namespace circa {
namespace {

using Noun = Declaration::Noun;
using Verb = Declaration::Verb;

void Create(const Declaration& declaration, Engine& engine) {
  Catalog& catalog = engine.catalog();
  const Creation creation{declaration.name, declaration.table, declaration.columns,
                          declaration.is_lenient};
  switch (declaration.noun) {
    case Noun::kIndex:
      return catalog.CreateIndex(creation, IndexMakerWithin(engine.cache()));
    case Noun::kSample:
      return catalog.CreateSample(creation, declaration.bias, declaration.size, SampleMaker());
    case Noun::kSynopsis:
      return catalog.CreateSynopsis(creation, declaration.synopsis, declaration.summed,
                                    MakeSynopsis);
  }
}

void Drop(const Declaration& declaration, Engine& engine) {
  Catalog& catalog = engine.catalog();
  switch (declaration.noun) {
    case Noun::kIndex:  // the cache would keep the snapshot that has it
      return engine.cache().Renew(catalog.DropIndex(declaration.name, declaration.is_lenient),
                                  nullptr);
    case Noun::kSample:
      return catalog.DropSample(declaration.name, declaration.is_lenient);
    case Noun::kSynopsis:
      return catalog.DropSynopsis(declaration.name, declaration.is_lenient);
  }
}

Listing List(const Declaration& declaration, Engine& engine) {
  const Catalog& catalog = engine.catalog();
  const auto tables = declaration.table.empty() ? catalog.Snapshots()
                                                : std::vector{catalog.Find(declaration.table)};
  if (declaration.verb == Verb::kAdvise)
    return AdviseSamples(tables, engine.log(), declaration.size);
  if (declaration.noun == Noun::kIndex) return ShowIndexes(tables);
  return declaration.noun == Noun::kSample ? ShowSamples(tables) : ShowSynopses(tables);
}

}  // namespace

std::string ColumnList(const Table& table, std::span<const int> columns) {
  std::string list;
  for (const int column : columns) list += (list.empty() ? "" : ", ") + table.fields[column].name;
  return list;
}

Listing Declare(const Declaration& declaration, Engine& engine) {
  Listing listing;
  engine.workers().Run(engine.workers().count(), [&] {
    if (declaration.verb == Verb::kShow || declaration.verb == Verb::kAdvise) {
      listing = List(declaration, engine);
      return;
    }
    declaration.verb == Verb::kCreate ? Create(declaration, engine) : Drop(declaration, engine);
    engine.ForgetPlans();
  });
  return listing;
}

}  // namespace circa
