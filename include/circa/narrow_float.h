// Reduced-precision floating point: rounding, packing and arithmetic on arrays.
//
// Every function is thread-safe, and gives the same bits on every instruction set and for any
// number of threads. It expects the processor's default rounding mode, with subnormals enabled.
// A bad argument throws Error before anything is written.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <type_traits>

namespace circa::narrow {

// A sign, an exponent with the bias 2^(exponent_bits - 1) - 1, and a mantissa, as in IEEE 754.
struct Format {
  int exponent_bits = 0;  // 1 to 11
  int mantissa_bits = 0;  // 0 to 52, not counting the implied one
  // Without infinities the top exponent holds numbers too, and only the all-ones pattern is NaN.
  bool has_infinity = true;

  constexpr int bits() const { return 1 + exponent_bits + mantissa_bits; }
  bool operator==(const Format&) const = default;
};

inline constexpr Format kF64{11, 52};
inline constexpr Format kF32{8, 23};
inline constexpr Format kF16{5, 10};
inline constexpr Format kBf16{8, 7};
inline constexpr Format kE4m3{4, 3, false};
inline constexpr Format kE5m2{5, 2};

// One of "f64", "f32", "f16", "bf16", "e4m3" and "e5m2".
Format FormatNamed(std::string_view name);

enum class Rounding : uint8_t {
  kNearest,     // a tie goes to the even pattern
  kTowardZero,  // a finite number never overflows
  kStochastic,  // away from zero with the probability of the discarded fraction
};

struct Options {
  Rounding rounding = Rounding::kNearest;
  // Overflow, which is judged after rounding, gives infinity, or NaN in a format without it.
  // Saturation gives the largest finite number instead, for infinities too.
  bool saturate = false;
  // Element i draws the random number of (seed, first_position + i), so an array may be rounded in
  // pieces. Rounding errors are independent only between different seeds or positions.
  uint64_t seed = 0;
  uint64_t first_position = 0;
  int threads = 0;  // at most so many; 0 for every core
};

// A view of a contiguous range, such as a std::vector or std::span, which must outlive it.
template <typename Memory>
struct View {
  // Of floats or doubles.
  template <typename Range,
            typename T = std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>>
    requires(std::same_as<T, float> || std::same_as<T, double>)
  View(Range&& values)
      : data(std::data(values)),
        size(std::size(values)),
        element_bytes(sizeof(T)),
        format(std::same_as<T, float> ? kF32 : kF64) {}

  // Of bit patterns, each in the low bits of an unsigned integer. Other bits are ignored when
  // read, and written as zeros.
  template <typename Range,
            typename T = std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>>
    requires(std::unsigned_integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8)
  View(Range&& patterns, Format packed_as)
      : data(std::data(patterns)),
        size(std::size(patterns)),
        element_bytes(sizeof(T)),
        format(packed_as) {}

  Memory* data;
  size_t size;
  size_t element_bytes;
  Format format;
};

// The views of one call have the same size. An output may be an input, but not overlap it
// otherwise.
using Input = View<const void>;
using Output = View<void>;

// Rounds each value once to `format`. The output must hold every number of `format`, or else every
// number of the input's format; then a result beyond the output's range overflows as well.
// Zeros and NaNs keep their sign. NaNs lose their payload.
void Round(Input values, Output rounded, Format format, const Options& options = {});

// Rounds to the output's own format, which packs, unpacks and repacks.
void Convert(Input values, Output converted, const Options& options = {});

// Round the exact sum or product of each pair once to `format`, whose every number the output must
// hold. The operands are taken as they are, in any formats.
void Add(Input left, Input right, Output sums, Format format, const Options& options = {});
void Multiply(Input left, Input right, Output products, Format format, const Options& options = {});

// Accumulate in doubles, in an order that depends only on the size. Products of numbers that fit a
// float are exact.
double Sum(Input values, int threads = 0);
double Dot(Input left, Input right, int threads = 0);

}  // namespace circa::narrow
