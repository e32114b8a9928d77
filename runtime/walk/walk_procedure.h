// Wander Join: estimates a many-to-many join from random walks through its indexes.
#pragma once

#include "runtime/join/join_order.h"
#include "runtime/procedure/compiler.h"

namespace circa {

// For an aggregation with an error budget or a limit, and an order that multiplies. It leaves to
// CompilePairs what walks cannot bound, or would take longer for.
ProcedurePtr CompileWalks(BoundQuery query, JoinOrder order, const Compiler& compiler);

}  // namespace circa
