#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// The rows of the largest stored table that any part reads, which a share of rows refers to.
uint64_t LargestTable(const BoundQuery& query);

// Each run works out the query's derived tables exactly, and then reads them as stored ones.
ProcedurePtr CompileWithDerivedTables(BoundQuery query, const Compiler& compiler);

}  // namespace circa
