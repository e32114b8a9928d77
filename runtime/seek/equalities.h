#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/vector.h"
#include "expression/expression.h"

namespace circa {

// What some conditions say of their inputs wherever all of them are true: that one equals another,
// or one of some constants. It sees through casts that keep distinct values apart.
class Equalities {
 public:
  explicit Equalities(std::span<const ExpressionPtr> conditions = {});
  void Add(const ExpressionPtr& condition);

  // Whether they say anything of an input from `begin` to `end`. That one is not NULL then.
  bool Constrain(int begin, int end) const;
  // The input and all that equal it, directly or through others.
  std::vector<int> Peers(int input) const;
  // The shortest list that holds the value of one of those inputs, or null. It may have NULLs.
  std::shared_ptr<const Vector> Constants(std::span<const int> inputs) const;

 private:
  std::vector<std::pair<int, int>> pairs_;
  std::vector<std::pair<int, std::shared_ptr<const Vector>>> lists_;
};

// The values as `type`, with NULL for those that do not fit. Others may be rounded.
Vector AsKeys(const Vector& values, Type type);

}  // namespace circa
