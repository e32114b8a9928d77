#pragma once

#include <span>
#include <string>

#include "planner/declaration.h"
#include "runtime/declare/listing.h"

namespace circa {

class Engine;

// Carries out a statement about indexes, samples or synopses. All or nothing.
Listing Declare(const Declaration& declaration, Engine& engine);

// The names of those columns, with commas between them.
std::string ColumnList(const Table& table, std::span<const int> columns);

}  // namespace circa
