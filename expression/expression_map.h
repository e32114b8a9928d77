// Finds what belongs to an expression, in a time that does not depend on how many there are.
#pragma once

#include <cstddef>
#include <unordered_map>

#include "expression/expression.h"

namespace circa {

// An expression, and perhaps its condition. Either may be null. They compare by SameExpression.
struct ExpressionKey {
  ExpressionPtr value;
  ExpressionPtr condition = nullptr;

  bool operator==(const ExpressionKey& other) const;
};

struct ExpressionKeyHash {
  size_t operator()(const ExpressionKey& key) const;
};

template <typename T>
using ExpressionMap = std::unordered_map<ExpressionKey, T, ExpressionKeyHash>;

bool SameOrBothNull(const ExpressionPtr& a, const ExpressionPtr& b);

}  // namespace circa
