// The reference semantics of every expression. The scan's SIMD paths must agree with it.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/time_zone.h"
#include "base/vector.h"
#include "expression/expression.h"

namespace circa {

// Evaluates `rows` rows. inputs[i] serves kInput i, and may be null if it is not read.
// CASE, COALESCE, AND and OR raise no error for a row on which they do not need that child.
// Throws Error for overflow, a failed cast or an argument outside a function's domain.
// Texts of the result may point into the inputs, whose owners it shares.
Vector Evaluate(const Expression& expression, std::span<const Vector* const> inputs, size_t rows);

// As CAST(value AS VARCHAR). Not for NULL.
std::string FormatValue(const Value& value, const TimeZone& zone);

}  // namespace circa
