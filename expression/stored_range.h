// Ranges in stored units, where a decimal 1.50 counts as 150. Exact numbers are whole there, so
// that arithmetic and comparisons lose nothing below 2^53. Their limits are always finite.
#pragma once

#include "base/types.h"
#include "expression/range.h"

namespace circa::scalar {

// Whether a type's values have an order that Bounds can describe.
constexpr bool HasBounds(Type type) { return !IsText(type) && type.id != TypeId::kInterval; }

Bounds StoredBounds(IntegerRange range);
// Of all the values of a type.
Bounds StoredBounds(Type type);
ValueRange StoredRange(const Value& value);

// The stored integers of an exact `type` that lie in `bounds`, or the nearest if there is none.
IntegerRange IntegersIn(Bounds bounds, Type type);

// Between the units of range.h and stored units, for bounds that are not empty.
Bounds ToStored(Bounds bounds, Type type);
Bounds FromStored(Bounds bounds, Type type);

// Covers the rounding of whole numbers that were computed as doubles.
inline Bounds CoverRounding(Bounds bounds) {
  constexpr double kExact = 0x1p53;
  if (bounds.Magnitude() < kExact) return bounds;
  const Bounds wide = Widen(bounds, 0x1p-50);
  return {std::abs(bounds.lo) < kExact ? bounds.lo : wide.lo,
          std::abs(bounds.hi) < kExact ? bounds.hi : wide.hi};
}

}  // namespace circa::scalar
