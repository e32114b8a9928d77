#pragma once

#include "runtime/procedure/compiler.h"

namespace circa {

// For a query of several relations, which are all stored.
ProcedurePtr CompileJoin(BoundQuery query, const Compiler& compiler);

}  // namespace circa
