// What can be said of an expression without evaluating it on every row.
#pragma once

#include <span>

#include "base/bounds.h"
#include "expression/expression.h"

namespace circa {

// The values that an expression may take. Numbers count as themselves (a decimal 1.5 as 1.5),
// booleans as 0 and 1, dates and times as their stored integers. Text has no known bounds.
struct ValueRange {
  Bounds bounds;  // of the values that are not NULL; empty if it is surely NULL
  bool may_be_null = true;

  bool SurelyTrue() const { return !may_be_null && bounds.lo > 0 && !bounds.empty(); }
  bool NeverTrue() const { return bounds.hi <= 0; }
};

// The tightest range around one value that doubles can give.
ValueRange RangeOfValue(const Value& value);

// Contains the result for all inputs in their ranges, rounding included, wherever evaluation does
// not fail. Where nothing is known, it says nothing. Does not allocate.
ValueRange RangeOf(const Expression& expression, std::span<const ValueRange> inputs);

// Whether an expression of one input never falls as that input rises in SQL's order, and is NULL
// just where the input is. It may still fail. False if that is not known.
bool IsNonDecreasing(const Expression& expression);

}  // namespace circa
