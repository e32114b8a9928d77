// Kernels that work on the planes themselves, a whole block of rows at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "circa/types.h"
#include "kernels/masks.h"

namespace circa {

// Both limits are included, and fit the width of the codes.
struct CodeRange {
  uint64_t first = 0;
  uint64_t last = 0;
};

// Sets `out` to the `candidates` whose code, of at most 64 bits, is in `range`. A block's lower
// bands are not read once its upper ones decide all its rows. `out` may be `candidates`.
// Returns the bytes of planes read.
size_t SelectRange(const PlaneSpan& span, CodeRange range, const Mask& candidates, Mask& out);

// The widest codes whose sum over a tile fits 64 bits.
inline constexpr int kMaxSummedPlanes = 52;

// The sum of the codes of the selected rows.
uint64_t SumCodes(const PlaneSpan& span, const Mask& selected);

struct ProductSums {
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t products = 0;
};

// The same for two columns, and for their product. Together they have at most kMaxSummedPlanes.
ProductSums SumProducts(const PlaneSpan& a, const PlaneSpan& b, const Mask& selected);

}  // namespace circa
