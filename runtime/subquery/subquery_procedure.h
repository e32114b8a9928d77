#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// Runs the scalar subqueries first, and then the query with what they gave: their values, or
// intervals where a budget allows it. docs/subqueries.md has the method.
ProcedurePtr CompileWithSubqueries(BoundQuery query, const Compiler& compiler);

}  // namespace circa
