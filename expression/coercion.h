// Which types convert to which without a CAST, and where two types meet.
#pragma once

#include <optional>
#include <span>

#include "expression/function.h"

namespace circa::scalar {

// Null if the conversion needs a CAST. Overloads are ranked by it.
std::optional<int> ImplicitCost(const Expression& from, Type to);

// The decimal type of an exact number.
Type AsDecimal(Type type);

enum class Meeting : uint8_t {
  kArithmetic,  // numbers only; decimals are left for the operator to size
  kResult,      // as the branches of CASE: a decimal that is too long loses its last digits
  kOrder,       // a decimal keeps its last digits
  kEquality,    // and text converts to the other type
};

std::optional<Type> TryCommonType(std::span<const ExpressionPtr> operands, Meeting meeting);
// Throws Error if there is none. `context` names the construct.
Type CommonType(std::span<const ExpressionPtr> operands, Meeting meeting, std::string_view context);

// Where the operands of arithmetic meet. Null unless they are numbers.
std::optional<Type> NumberTypeOf(std::span<const ExpressionPtr> operands);

Arguments CastAll(std::span<const ExpressionPtr> operands, Type type, const TimeZone& zone);

}  // namespace circa::scalar
