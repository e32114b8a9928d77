// Turns planes back into one value per row.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/masks.h"

namespace circa {

// Decoding writes whole vectors, so an output needs this many values beyond the rows it gets.
inline constexpr size_t kDecodeSlack = 64;

// The rows to decode, which come out back to back: those of `mask`, or without one the first
// `count` rows. `count` is their number either way.
struct RowChoice {
  const Mask* mask = nullptr;
  size_t count = 0;
};

// Calls `visit(row)` with the place in the tile of each chosen row.
template <typename Visit>
void ForChosenRows(RowChoice rows, const Visit& visit) {
  if (rows.mask == nullptr) {
    for (size_t row = 0; row < rows.count; ++row) visit(row);
    return;
  }
  for (size_t word = 0, left = rows.count; left > 0; ++word) {
    for (uint64_t bits = rows.mask->words[word]; bits != 0; bits &= bits - 1, --left) {
      visit(word * 64 + std::countr_zero(bits));
    }
  }
}

// Each row becomes base + step × code, modulo 2^64.
struct CodeScale {
  uint64_t base = 0;
  uint64_t step = 1;
};

// The code is the 64 bits from band `first_band` up.
void DecodeIntegers(const PlaneSpan& span, RowChoice rows, CodeScale scale, int64_t* out,
                    int first_band = 0);
// The scaled code, whose magnitude is below 2^51, over `divisor`.
void DecodeFractions(const PlaneSpan& span, RowChoice rows, CodeScale scale, double divisor,
                     double* out);
// FromOrderedBits of the scaled code, as 64 bits.
void DecodeOrderedBits(const PlaneSpan& span, RowChoice rows, CodeScale scale, double* out);
// The leading bits of doubles as floats, for all rows of the span's blocks. The codes have at most
// 32 bits, and `scale` gives ordered bits with a step of 2^32 or more. Values are divided by
// 2^`exponent`, which must leave them below 2, and cut to 20 bits; none is nearer 0 than 2^−63.
void DecodeNarrowReals(const PlaneSpan& span, CodeScale scale, int exponent, float* out);
// For codes of 1 to 8 bits.
void DecodeBytes(const PlaneSpan& span, RowChoice rows, uint8_t* out);

}  // namespace circa
