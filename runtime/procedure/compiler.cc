#include "runtime/procedure/compiler.h"

#include "circa/error.h"
#include "runtime/procedure/scan_procedure.h"

namespace circa {

ProcedurePtr Compiler::Compile(BoundQuery query) const {
  if (query.relations.size() > 1 || query.relations[0].derived != nullptr)
    throw Error("a join is not supported");
  return std::make_shared<ScanProcedure>(std::move(query), *this);
}

}  // namespace circa
