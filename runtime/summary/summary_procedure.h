#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// Whether the query is an aggregation, and any of its tables has a stored synopsis.
bool HasSynopses(const BoundQuery& query);

// Answers from a cube if one can, else from the other synopses if their bounds meet the budget,
// and else as it would without them.
ProcedurePtr CompileWithSynopses(BoundQuery query, const Compiler& compiler);

// What a procedure of that kind falls back on. Any other is returned as it is.
const Procedure& WithoutSynopses(const Procedure& procedure);
// The same, but the query of a cube's cells where a cube answers.
const Procedure& ScanBehindSynopses(const Procedure& procedure);

}  // namespace circa
