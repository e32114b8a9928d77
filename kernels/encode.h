// The kernels that turn a column's values into shuffled bit planes.
//
// They work on keys: signed 64-bit integers in the order of the values. Wherever `valid` is taken,
// it holds 1 for a value and 0 for NULL, or is null if no row is NULL.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "circa/types.h"
#include "kernels/planes.h"

namespace circa {

inline constexpr uint64_t kKeySign = uint64_t{1} << 63;

inline int64_t KeyOfReal(double value) {
  return static_cast<int64_t>(OrderedBits(value) ^ kKeySign);
}
inline double RealOfKey(int64_t key) {
  return FromOrderedBits(static_cast<uint64_t>(key) ^ kKeySign);
}

// The default is the range of no keys.
struct KeyRange {
  int64_t min = std::numeric_limits<int64_t>::max();
  int64_t max = std::numeric_limits<int64_t>::min();

  bool empty() const { return min > max; }
};

// Widens `range` to cover the keys that are not NULL.
KeyRange ExtendRange(KeyRange range, std::span<const int64_t> keys, const uint8_t* valid);

// Lists the rows whose key is outside `range`, and returns how many. `rows` has room for all rows.
size_t FindOutside(std::span<const int64_t> keys, KeyRange range, uint32_t* rows);

void FillNulls(std::span<int64_t> keys, const uint8_t* valid, int64_t filler);

void RealsToKeys(std::span<const double> reals, int64_t* keys);

// The sum of the reals behind the keys, added in the same order on every instruction set.
double SumRealKeys(std::span<const int64_t> keys, const uint8_t* valid);

// Whether each real is, bit for bit, an integer divided by `power` (and then rounded to float, if
// `single`). -0.0 never is. Each real times `power` must be below 2^51 in magnitude.
bool AreShortDecimals(std::span<const int64_t> keys, double power, bool single);
// Replaces the keys of such reals by those integers.
void ToShortDecimals(std::span<int64_t> keys, double power);

// The greatest common divisor of all key − base, or 1 if they are all 0. No key is below `base`.
uint64_t CommonStep(std::span<const int64_t> keys, int64_t base);

// The size of the narrowest unsigned integer that holds a code of 0 to 64 bits.
constexpr size_t CodeBytes(int width) { return std::bit_ceil((width + 7U) / 8); }

// Overwrites the front of `keys` with the codes (key − base) / step, of CodeBytes(width) each.
void NarrowToCodes(std::span<int64_t> keys, int64_t base, uint64_t step, int width);

// Writes codes[order[0]], codes[order[1]], … to `planes`, laid out as a PlaneView of that width,
// which is 1 to 64. Returns the sum of those codes, which have CodeBytes(width) each.
UInt128 GatherToPlanes(const void* codes, std::span<const uint32_t> order, int width,
                       uint8_t* planes);

// Maps each of `positions` through the pseudo-random permutation of [0, size) that `key` picks.
// Stored files depend on this function, so it must never change within a format version.
void Permute(uint64_t key, uint32_t size, std::span<uint32_t> positions);
// Its inverse.
void Unpermute(uint64_t key, uint32_t size, std::span<uint32_t> positions);

}  // namespace circa
