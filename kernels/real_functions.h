// Functions of doubles whose results are the same on every target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/arithmetic.h"

namespace circa {

// kRound takes halves away from zero.
enum class ToWholeBy : uint8_t { kRound, kTrunc, kFloor, kCeil };

// out = whole(x × unit) / unit, or x where that is not finite.
void RoundToUnit(ToWholeBy mode, const double* x, double unit, size_t rows, double* out);
// OrderedBits of each, with the zeros made one.
void RealsToBits(std::span<const double> x, int64_t* out);
void SquareRoots(const double* x, size_t rows, double* out);

// For kEqual to kLessEqual, in SQL's order. The arrays need the room that Compute's do.
void CompareReals(Arithmetic op, Operand<double> a, Operand<double> b, size_t rows, int64_t* out);

}  // namespace circa
