// Sums together with the sums of squares, which a sample needs to tell how they vary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/masks.h"

namespace circa {

template <typename T>
struct SumAndSquares {
  T sum = 0;
  T squares = 0;
};

// The widest codes whose squares over a tile fit 64 bits.
inline constexpr int kMaxSquaredPlanes = 26;

// Of the codes of the selected rows.
SumAndSquares<uint64_t> SumSquaredCodes(const PlaneSpan& span, const Mask& selected);

// The most masks that one pass over decoded values serves.
inline constexpr size_t kMasksPerPass = 4;

// Of `rows` values, under each of 1 to kMasksPerPass masks. The values are as in kernels/reduce.h.
void SumSquaredValues(const double* values, std::span<const Mask* const> masks, size_t rows,
                      SumAndSquares<double>* out);
void SumSquaredValues(const int64_t* values, std::span<const Mask* const> masks, size_t rows,
                      SumAndSquares<double>* out);

}  // namespace circa
