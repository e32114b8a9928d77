// The expression of BIASED BY.
#pragma once

#include <string_view>
#include <vector>

#include "expression/expression.h"

namespace circa {

// As sum() would take it, on a table with these columns. Null for an empty text. Throws Error.
ExpressionPtr BindBias(std::string_view text, const std::vector<Field>& fields);

// Whether an aggregate's argument has the values of the bias. Either may be null.
bool IsBias(const ExpressionPtr& argument, const ExpressionPtr& bias);

}  // namespace circa
