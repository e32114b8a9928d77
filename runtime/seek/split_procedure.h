// Runs a query of one table on `rows`, which are those of its rare values. A limit on rows is a
// count.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/procedure/compiler.h"
#include "runtime/seek/rare_values.h"

namespace circa {

// For a query that no other row passes the filter of.
ProcedurePtr CompileOnRareRows(BoundQuery query, std::shared_ptr<const Table> rows,
                               const Compiler& compiler);

// For one that groups by the column, and judges each group on its own. The rare values' groups are
// worked out exactly, which reads `rows_read`, and the common ones get the rest of the budget.
ProcedurePtr CompileSplit(BoundQuery query, const RareValues& rare,
                          std::shared_ptr<const Table> rows, uint64_t rows_read,
                          const Compiler& compiler);

}  // namespace circa
