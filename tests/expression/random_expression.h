// Seeded values and expressions of every numeric and temporal type.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/vector.h"
#include "expression/expression.h"

namespace circa {

class RandomExpressions {
 public:
  explicit RandomExpressions(uint64_t seed) : seed_(seed) {}

  uint64_t Next(uint64_t limit) { return Below(RandomAt(seed_, counter_++), limit); }
  Type NextType();
  // Small, large and extreme values are all likely. Never NULL.
  Value NextValue(Type type);
  // Values that may be close together or far apart, perhaps with NULLs.
  Vector NextColumn(Type type, size_t rows);

  // An expression of the inputs, with its spelling for a failure's message.
  struct Sample {
    ExpressionPtr expression;
    std::string text;
  };
  Sample NextExpression(const std::vector<Type>& inputs, int depth);

 private:
  Sample NextLeaf(const std::vector<Type>& inputs);
  Sample NextConstant(Type type);

  uint64_t seed_;
  uint64_t counter_ = 0;
};

}  // namespace circa
