#include "runtime/procedure/compiler.h"

#include <algorithm>

#include "runtime/join/join_procedure.h"
#include "runtime/procedure/derived_tables.h"
#include "runtime/procedure/scan_procedure.h"
#include "runtime/report/report_procedure.h"
#include "runtime/seek/indexed_procedure.h"
#include "runtime/subquery/subquery_procedure.h"
#include "runtime/summary/summary_procedure.h"
#include "runtime/top/top_procedure.h"

namespace circa {

ProcedurePtr Compiler::Compile(BoundQuery query) const {
  if (std::ranges::any_of(query.relations,
                          [](const Relation& relation) { return !relation.table; }))
    return CompileWithDerivedTables(std::move(query), *this);

  if (HasLists(query)) return CompileWithLists(std::move(query), *this);
  if (!query.subqueries.empty()) return CompileWithSubqueries(std::move(query), *this);
  if (query.report != nullptr) return CompileReport(query, *this);
  if (uses_synopses && HasSynopses(query)) return CompileWithSynopses(std::move(query), *this);
  if (uses_indexes && HasIndexes(query)) return CompileWithIndexes(std::move(query), *this);
  if (query.relations.size() > 1) return CompileJoin(std::move(query), *this);
  return std::make_shared<ScanProcedure>(std::move(query), *this);
}

}  // namespace circa
