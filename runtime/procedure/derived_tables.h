#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// Each run works out the query's derived tables exactly, and then reads them as stored ones.
ProcedurePtr CompileWithDerivedTables(BoundQuery query, const Compiler& compiler);

}  // namespace circa
