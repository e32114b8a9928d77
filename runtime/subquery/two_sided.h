#pragma once

#include <span>

#include "expression/range.h"

namespace circa::subquery {

// Two conditions that read no subquery, in place of one that does. Null always holds.
struct TwoSided {
  ExpressionPtr sure;  // where this is true, so is the original, whatever the subqueries' values
  ExpressionPtr possible;  // it is true wherever the original may be
  bool converges = true;   // the two meet as the ranges narrow
  bool has_nulls = false;  // `sure` may be NULL where `possible` is true
};

// `ranges` holds the value of each subquery. The condition may be null.
TwoSided BothSidesOf(const ExpressionPtr& condition, std::span<const ValueRange> ranges);

// The constant of that type that is nearest to a number in the type's stored units.
ExpressionPtr StoredConstant(double stored, Type type);

}  // namespace circa::subquery
