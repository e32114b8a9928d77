#include "runtime/procedure/derived_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "circa/error.h"
#include "planner/source.h"
#include "runtime/procedure/deferred_procedure.h"
#include "runtime/workers.h"
#include "storage/table_builder.h"

namespace circa {
namespace {

std::shared_ptr<const Table> Materialise(const Relation& relation, const Budget& left,
                                         const Compiler& compiler, Parts& parts, uint64_t seed) {
  BoundQuery inner = *relation.derived;
  inner.budget = {.seconds = left.seconds,
                  .joules = left.joules,
                  .rows = left.rows,
                  .objective = left.objective};
  const Answer answer =
      parts.Finish(compiler.Compile(std::move(inner)), {.seed = seed}, relation.name);
  if (answer.info.guarantee != Guarantee::kExact || !answer.info.all_groups) {
    throw Error(
        fmt::format("cannot keep to the limit: the subquery {} has to be exact, and needs more. "
                    "Raise the limit, or load its rows as a table",
                    Cite(relation.name)));
  }
  std::vector<const Vector*> columns;
  for (const size_t place : answer.places) columns.push_back(&answer.columns[place]);
  std::shared_ptr<const Table> table;
  compiler.workers->Run(compiler.workers->count(),
                        [&] { table = TableOf(relation.fields, columns, answer.rows, seed); });
  return table;
}

}  // namespace

uint64_t LargestTable(const BoundQuery& query) {
  uint64_t rows = 0;
  for (const Relation& relation : query.relations)
    rows = std::max(rows, relation.table ? relation.table->rows : LargestTable(*relation.derived));
  for (const auto& subquery : query.subqueries) rows = std::max(rows, LargestTable(*subquery));
  return rows;
}

ProcedurePtr CompileWithDerivedTables(BoundQuery query, const Compiler& compiler) {
  return Defer([query = std::move(query), compiler](Parts& parts, const Request& request) {
    BoundQuery outer = query;
    const uint64_t rows = LargestTable(query);
    std::map<const BoundQuery*, std::shared_ptr<const Table>> made;
    for (Relation& relation : outer.relations) {
      if (relation.derived == nullptr) continue;
      std::shared_ptr<const Table>& table = made[relation.derived.get()];
      if (table == nullptr)
        table = Materialise(relation, parts.Left(query.budget, rows), compiler, parts,
                            request.settings.seed);
      relation.table = table;
      relation.derived = nullptr;
    }
    outer.budget = parts.Left(query.budget, rows);
    return compiler.Compile(std::move(outer));
  });
}

}  // namespace circa
