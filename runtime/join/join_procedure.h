#pragma once

#include "runtime/join/join_order.h"
#include "runtime/procedure/compiler.h"

namespace circa {

// For a query of several relations, which are all stored.
ProcedurePtr CompileJoin(BoundQuery query, const Compiler& compiler);

// The same by numbering all rows of the join, in an order that multiplies.
ProcedurePtr CompilePairs(BoundQuery query, JoinOrder order, const Compiler& compiler);

}  // namespace circa
