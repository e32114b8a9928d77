#pragma once

#include <optional>

#include "circa/budget.h"
#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {

// Takes the budget clauses off the end of `tokens`. Returns nothing if there is none, and throws
// Error for one that is malformed, repeated, out of range or not supported.
std::optional<Budget> SplitOffBudget(const Source& source, Tokens& tokens);

}  // namespace circa
