#include "kernels/narrow_format.h"

#include <algorithm>
#include <cmath>

namespace circa::narrow {

double Largest(Format format) {
  const uint64_t pattern = OverflowPattern(format) - 1;
  const uint64_t binades = std::max<uint64_t>(pattern >> format.mantissa_bits, 1) - 1;
  const auto significand = static_cast<double>(pattern - (binades << format.mantissa_bits));
  return std::ldexp(significand,
                    static_cast<int>(binades) + LowestExponent(format) - format.mantissa_bits);
}

double Smallest(Format format) {
  return std::ldexp(1.0, LowestExponent(format) - format.mantissa_bits);
}

double LargestInBoth(Format one, Format other) {
  const double largest = std::min(Largest(one), Largest(other));
  const int last_place = std::ilogb(largest) - std::min(one.mantissa_bits, other.mantissa_bits);
  return std::ldexp(std::floor(std::ldexp(largest, -last_place)), last_place);
}

bool Holds(Format wide, Format narrow) {
  if (wide.mantissa_bits < narrow.mantissa_bits) return false;
  if (wide.exponent_bits == narrow.exponent_bits) return wide.has_infinity == narrow.has_infinity;
  return wide.exponent_bits > narrow.exponent_bits && (wide.has_infinity || !narrow.has_infinity);
}

}  // namespace circa::narrow
