// Row-by-row arithmetic on decoded values. Nothing is checked: integers wrap modulo 2^64.
// Every array, outputs included, must have room for a whole number of vectors (see kDecodeSlack).
#pragma once

#include <cstddef>
#include <cstdint>

namespace circa {

// From kEqual on they are for integers only, and give 1 or 0 where the operands do.
enum class Arithmetic : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kAnd,
  kOr
};

// One value for each row, or without `values` the same one for all.
template <typename T>
struct Operand {
  const T* values = nullptr;
  T constant = 0;
};

// kDivide rounds toward zero. It is right for magnitudes below 2^51 and a divisor other than 0.
void Compute(Arithmetic op, Operand<int64_t> a, Operand<int64_t> b, size_t rows, int64_t* out);
void Compute(Arithmetic op, Operand<double> a, Operand<double> b, size_t rows, double* out);

// out = values × multiplier + addend.
void ScaleIntegers(const int64_t* values, int64_t multiplier, Operand<int64_t> addend, size_t rows,
                   int64_t* out);

// out = double(values) / divisor.
void IntegersToReals(const int64_t* values, double divisor, size_t rows, double* out);

// out = valid ? values : fill. `valid` needs no slack, and `out` may be `values`.
void FillNulls(const int64_t* values, const uint8_t* valid, int64_t fill, size_t rows,
               int64_t* out);

// out = flags ? a : b. It moves bits, so it serves doubles too.
void Choose(const int64_t* flags, Operand<int64_t> a, Operand<int64_t> b, size_t rows,
            int64_t* out);

}  // namespace circa
