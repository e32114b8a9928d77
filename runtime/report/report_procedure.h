#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// For a query with grouping sets or windows. It runs one plain aggregation, or a few, and makes the
// result from their groups.
ProcedurePtr CompileReport(const BoundQuery& query, const Compiler& compiler);

}  // namespace circa
