#pragma once

#include "planner/declaration.h"
#include "runtime/declare/listing.h"

namespace circa {

class Engine;

// Carries out CREATE INDEX, DROP INDEX or SHOW INDEXES. The first and the last build what they
// name.
Listing DeclareIndex(const Declaration& declaration, Engine& engine);

}  // namespace circa
