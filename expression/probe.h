// Evaluates one node on two values without allocating, to learn what it does between them.
#pragma once

#include <array>
#include <cstdint>

#include "expression/function.h"

namespace circa::scalar {

// Two values, in the member that PhysicalOf their type names.
union StoredPair {
  std::array<int64_t, 2> integers;
  std::array<Int128, 2> wide;
  std::array<double, 2> reals;

  static StoredPair Of(Type type, Int128 first, Int128 second) {
    if (PhysicalOf(type) == Physical::kInt128) return {.wide = {first, second}};
    return {.integers = {static_cast<int64_t>(first), static_cast<int64_t>(second)}};
  }
  Int128 IntegerAt(Type type, size_t index) const {
    return PhysicalOf(type) == Physical::kInt128 ? wide[index] : integers[index];
  }
};

struct Probed {
  StoredPair values;
  std::array<uint8_t, 2> valid;  // 0 where the node fails
};

// Whether `node` is a cast or a call of no text, in which all children but the first are constants.
bool CanProbe(const Expression& node);
// `values` stand in for the first child.
Probed Probe(const Expression& node, const StoredPair& values);

// Known only for nodes that can be probed.
Trend TrendOf(const Expression& node);

}  // namespace circa::scalar
