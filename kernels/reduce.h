// Folds the selected ones of `rows` decoded values. The values need kDecodeSlack readable ones
// after them. Doubles are added in one fixed order, so every target gives the same bits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/masks.h"

namespace circa {

// One sum, modulo 2^64, for each column. Loading the mask costs more than adding under it.
void SumSelected(std::span<const int64_t* const> columns, const Mask& selected, size_t rows,
                 int64_t* sums);
double SumSelected(const double* values, const Mask& selected, size_t rows);

// The sum of the selected values, each times its factor unless `factors` is null, in float lanes.
// It is within 2^−17 of the sum of their magnitudes.
double SumSelected(const float* values, const float* factors, const Mask& selected, size_t rows);

// Element k is the sum of (value − pivot)^(k + 1), for the first `powers` of them: 2 or 4.
using PowerSums = std::array<double, 4>;
PowerSums SumPowers(const int64_t* values, const Mask& selected, size_t rows, double pivot,
                    int powers);
PowerSums SumPowers(const double* values, const Mask& selected, size_t rows, double pivot,
                    int powers);

// Maps values to unsigned integers of the same order.
inline uint64_t OrderedBits(int64_t value) { return static_cast<uint64_t>(value) ^ (1ULL << 63); }
inline int64_t IntegerOfOrderedBits(uint64_t bits) {
  return static_cast<int64_t>(bits ^ (1ULL << 63));
}

// The largest of OrderedBits(value) ^ flip, or 0 if nothing is selected. A flip of all ones finds
// the smallest value.
uint64_t LargestSelected(const int64_t* values, const Mask& selected, size_t rows, uint64_t flip);
uint64_t LargestSelected(const double* values, const Mask& selected, size_t rows, uint64_t flip);

}  // namespace circa
