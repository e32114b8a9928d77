#include "kernels/narrow_exact.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "circa/types.h"

namespace circa::narrow {
namespace {

constexpr int kMantissaBits = 52;
// The powers of two of the last place of the smallest and of the largest double.
constexpr int kLowestPlace = -1074;
constexpr int kHighestPlace = 971;

// A magnitude of `significand` times 2^`place`.
struct Scaled {
  UInt128 significand;
  int place;
};

Scaled Split(double value) {
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  const uint64_t binades = std::max<uint64_t>(bits >> kMantissaBits, 1) - 1;
  return {bits - (binades << kMantissaBits), static_cast<int>(binades) + kLowestPlace};
}

// The significand in units of 2^`place`. Bits that fall off set the lowest one.
UInt128 AlignedTo(int place, Scaled number) {
  const int shift = place - number.place;
  if (shift <= 0) return number.significand << -shift;
  const UInt128 kept = shift < 128 ? number.significand >> shift : 0;
  return kept | UInt128{shift >= 128 || kept << shift != number.significand};
}

Unrounded Join(Scaled number, double sign) {
  if (number.significand == 0) return {0, 0};
  const auto high = static_cast<uint64_t>(number.significand >> 64);
  const int width = high != 0 ? 128 - std::countl_zero(high)
                              : 64 - std::countl_zero(static_cast<uint64_t>(number.significand));
  const int place = std::max(number.place + width - 1 - kMantissaBits, kLowestPlace);
  if (place > kHighestPlace) {
    return {std::copysign(std::numeric_limits<double>::max(), sign), ~uint64_t{0}};
  }
  const UInt128 aligned = AlignedTo(place - 64, number);
  const uint64_t bits = (static_cast<uint64_t>(place - kLowestPlace) << kMantissaBits) +
                        static_cast<uint64_t>(aligned >> 64);
  return {std::copysign(std::bit_cast<double>(bits), sign), static_cast<uint64_t>(aligned)};
}

}  // namespace

Unrounded UnroundedSum(double left, double right) {
  if (std::abs(left) < std::abs(right)) std::swap(left, right);
  const Scaled larger = Split(left);
  const int place = larger.place - (126 - kMantissaBits);  // leaves one bit for the carry
  const UInt128 first = AlignedTo(place, larger);
  const UInt128 second = AlignedTo(place, Split(right));
  return Join({(left < 0) == (right < 0) ? first + second : first - second, place}, left);
}

Unrounded UnroundedProduct(double left, double right) {
  const Scaled first = Split(left);
  const Scaled second = Split(right);
  return Join({first.significand * second.significand, first.place + second.place},
              (left < 0) == (right < 0) ? 1 : -1);
}

}  // namespace circa::narrow
