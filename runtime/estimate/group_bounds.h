#pragma once

#include <span>
#include <vector>

#include "base/vector.h"

#include "expression/range.h"

namespace circa {

// What is known of a group, in the form in which HAVING and the outputs read it.
struct GroupBounds {
  std::vector<ValueRange> inputs;  // the keys, then the aggregates
  Bounds rows;                     // only with GROUPS ABOVE
  bool is_exact = false;           // all its rows are read, with all their planes
};

// Of groups whose inputs are known.
std::vector<GroupBounds> ExactBounds(std::span<const Vector> inputs, size_t rows);

}  // namespace circa
