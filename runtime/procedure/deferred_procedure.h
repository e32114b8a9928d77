#pragma once

#include <functional>

#include "runtime/procedure/parts.h"

namespace circa {

// A procedure that each run makes anew, perhaps from the answers of parts that it runs first.
ProcedurePtr Defer(std::function<ProcedurePtr(Parts&, const Request&)> make);

}  // namespace circa
