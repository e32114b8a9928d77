#pragma once

#include "planner/declaration.h"
#include "runtime/declare/listing.h"

namespace circa {

class Engine;

// Carries out CREATE INDEX, DROP INDEX or SHOW INDEXES.
Listing DeclareIndex(const Declaration& declaration, Engine& engine);

}  // namespace circa
