// Takes expressions apart, and puts them together again.
#pragma once

#include <functional>
#include <vector>

#include "expression/expression.h"

namespace circa {

// The expression with `replace(input)`, of the same type, for each input. Null stays null, and
// parts that do not change are shared.
ExpressionPtr ReplaceInputs(const ExpressionPtr& expression,
                            const std::function<ExpressionPtr(const ExpressionPtr&)>& replace);

// Conditions that are all true just where `condition` is; none for null. What every branch of an OR
// asks for is one of them.
std::vector<ExpressionPtr> Conjuncts(const ExpressionPtr& condition);
// The AND of those that are not null. Null if there is none.
ExpressionPtr AllOf(std::vector<ExpressionPtr> conditions);

// CASE WHEN condition THEN value END.
ExpressionPtr OnlyWhere(ExpressionPtr condition, ExpressionPtr value);
// The condition, with false for NULL.
ExpressionPtr FalseIfNull(ExpressionPtr condition);

}  // namespace circa
