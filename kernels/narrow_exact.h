// Sums and products of doubles with enough further bits to round them once to any format.
#pragma once

#include <cstdint>

namespace circa::narrow {

struct Unrounded {
  double truncated;  // toward zero
  // What was cut off, in 2^-64ths of the last place. Its lowest bit is set if still more was.
  // All ones for a result beyond the range of doubles.
  uint64_t tail;
};

// The operands are finite and not zero.
Unrounded UnroundedSum(double left, double right);
Unrounded UnroundedProduct(double left, double right);

}  // namespace circa::narrow
