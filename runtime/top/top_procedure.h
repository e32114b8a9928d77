// approx_top_k. One aggregation finds the rows of the result, and one for each list counts the
// values in them.
#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

bool HasLists(const BoundQuery& query);

// Its answers always have intervals.
ProcedurePtr CompileWithLists(BoundQuery query, const Compiler& compiler);

}  // namespace circa
