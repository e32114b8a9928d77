#pragma once

#include <optional>

#include "circa/budget.h"
#include "planner/syntax.h"

namespace circa {

// The budget of a statement, given that of its clauses. If its outermost SELECT calls an approx_
// aggregate there always is one, so that the result has bounds. Where the clauses allow no error
// and set no limit, it then allows kApproximateError, unless the result has to be exact in part.
std::optional<Budget> ImpliedBudget(const SelectSyntax& select, std::optional<Budget> written);

}  // namespace circa
