// What follows from the widths of a valid format. Patterns here have no sign.
#pragma once

#include <cstdint>

#include "circa/narrow_float.h"

namespace circa::narrow {

// The power of two of the smallest normal number.
constexpr int LowestExponent(Format format) { return 2 - (1 << (format.exponent_bits - 1)); }

constexpr uint64_t MagnitudeMask(Format format) { return (uint64_t{1} << (format.bits() - 1)) - 1; }

// The pattern after the largest number's: infinity, or NaN in a format without it.
constexpr uint64_t OverflowPattern(Format format) {
  const int cleared = format.has_infinity ? format.mantissa_bits : 0;
  return MagnitudeMask(format) >> cleared << cleared;
}

constexpr bool HasNan(Format format) { return !format.has_infinity || format.mantissa_bits > 0; }

constexpr uint64_t NanPattern(Format format) {
  return OverflowPattern(format) | (uint64_t{1} << format.mantissa_bits >> 1);
}

double Largest(Format format);
double Smallest(Format format);
// The largest number that both formats have.
double LargestInBoth(Format one, Format other);

// Whether `wide` has every number of `narrow`, infinities included.
bool Holds(Format wide, Format narrow);

}  // namespace circa::narrow
