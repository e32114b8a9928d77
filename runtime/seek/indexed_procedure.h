#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// Whether one of its tables, which are all stored, has an index.
bool HasIndexes(const BoundQuery& query);

// Each run takes an index seek if that is best, else the table of rare values, else the other
// plans.
ProcedurePtr CompileWithIndexes(BoundQuery query, const Compiler& compiler);

// Whether a run of it for that request takes an index seek.
bool Seeks(const Procedure& procedure, const Request& request);

// What the procedure would be if its tables had no index. It lives as long.
const Procedure& WithoutIndexes(const Procedure& procedure);

}  // namespace circa
