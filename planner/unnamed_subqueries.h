#pragma once

#include <cstddef>
#include <vector>

#include "planner/tokens.h"

namespace circa {

// The closing brackets, in order, of the SELECTs in FROM that have no alias. PostgreSQL 15 demands
// one.
std::vector<size_t> FindUnnamedSubqueries(const Tokens& tokens);

}  // namespace circa
