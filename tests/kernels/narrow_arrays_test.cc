// The narrow-float kernels, on every target, against arithmetic done one bit at a time.
#include "kernels/narrow_arrays.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "base/random.h"
#include "kernels/dispatch.h"

namespace circa::narrow {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::array kRoundings = {Rounding::kNearest, Rounding::kTowardZero,
                                   Rounding::kStochastic};
constexpr auto kFormats = std::to_array<Format>(
    {kE4m3,   kE5m2,         kF16,    kBf16,         kF32,     kF64,          {1, 1},  {1, 6},
     {2, 0},  {2, 1, false}, {5, 0},  {4, 0, false}, {8, 0},   {8, 3, false}, {8, 22}, {3, 23},
     {4, 40}, {9, 5},        {11, 0}, {11, 4},       {11, 51}, {10, 52}});

int Bias(Format format) { return (1 << (format.exponent_bits - 1)) - 1; }

// What a pattern means, from the definition.
double ValueOf(uint64_t pattern, Format format) {
  const uint64_t one = uint64_t{1} << format.mantissa_bits;
  const uint64_t mantissa = pattern % one;
  const int exponent = static_cast<int>(pattern / one % (1U << format.exponent_bits));
  double value = std::ldexp(static_cast<double>(exponent == 0 ? mantissa : one + mantissa),
                            std::max(exponent, 1) - Bias(format) - format.mantissa_bits);
  if (exponent == (1 << format.exponent_bits) - 1) {
    if (format.has_infinity) value = mantissa == 0 ? kInfinity : kNan;
    if (!format.has_infinity && mantissa == one - 1) value = kNan;
  }
  return std::copysign(value, (pattern >> (format.bits() - 1) & 1) != 0 ? -1 : 1);
}

uint64_t LargestPattern(Format format) {
  const uint64_t ones = (uint64_t{1} << (format.bits() - 1)) - 1;
  return ones - (format.has_infinity ? uint64_t{1} << format.mantissa_bits : 1);
}

// A sum or product of doubles in fixed point, with no bit lost.
class Exact {
 public:
  Exact(Operation operation, double left, double right) {
    const bool multiply = operation == Operation::kMultiply;
    plain_ = operation == Operation::kRound ? left : multiply ? left * right : left + right;
    if (operation != Operation::kRound && std::isnan(plain_)) plain_ = kNan;
    if (operation == Operation::kRound) right = 0;
    finite_ = std::isfinite(left) && std::isfinite(right);
    if (!finite_) return;
    if (std::abs(left) < std::abs(right)) std::swap(left, right);
    const std::vector<int> others = PowersIn(right);
    for (const int power : PowersIn(left)) {
      for (const int other : multiply ? others : std::vector{0}) Carry(power + other, true);
    }
    if (multiply) return;
    for (const int power : others) Carry(power, (left < 0) == (right < 0));
  }

  double Rounded(Format format, const Options& options, size_t index) const {
    if (std::isnan(plain_)) return std::copysign(kNan, plain_);
    const double largest = ValueOf(LargestPattern(format), format);
    double magnitude = finite_ ? RoundedMagnitude(format, options, index) : kInfinity;
    if (magnitude > largest) {
      const bool clamp = options.saturate || (finite_ && options.rounding == Rounding::kTowardZero);
      magnitude = clamp ? largest : format.has_infinity ? kInfinity : kNan;
    }
    return std::copysign(magnitude, plain_);
  }

 private:
  static constexpr int kPoint = 2200;

  static std::vector<int> PowersIn(double value) {
    std::vector<int> powers;
    for (value = std::abs(value); value != 0; value -= std::ldexp(1.0, powers.back())) {
      powers.push_back(std::ilogb(value));
    }
    return powers;
  }

  void Carry(int power, bool add) {
    for (; bits_.flip(kPoint + power)[kPoint + power] != add; ++power) {
    }
    top_ = std::max(top_, power);
  }

  uint64_t Digits(int lowest, int count) const {
    uint64_t digits = 0;
    for (int i = 0; i < count; ++i) digits |= uint64_t{bits_[kPoint + lowest + i]} << i;
    return digits;
  }

  double RoundedMagnitude(Format format, const Options& options, size_t index) const {
    int top = std::max(top_, 1 - Bias(format));
    while (top > 1 - Bias(format) && !bits_[kPoint + top]) --top;
    const int place = top - format.mantissa_bits;
    const uint64_t kept = Digits(place, format.mantissa_bits + 1);
    bool away = false;
    if (options.rounding == Rounding::kStochastic) {
      away = RandomAt(options.seed, options.first_position + index) < Digits(place - 64, 64);
    } else if (options.rounding == Rounding::kNearest && Digits(place - 1, 1) != 0) {
      const bool tie = (bits_ << (bits_.size() - (kPoint + place - 1))).none();
      const bool odd = kept % 2 != 0 && (format.mantissa_bits > 0 || (top + Bias(format)) % 2 != 0);
      away = !tie || odd;
    }
    return std::ldexp(static_cast<double>(kept + away), place);
  }

  std::bitset<2 * kPoint> bits_;
  int top_ = -kPoint;  // no higher power is set
  double plain_;       // gives the sign, and the result if an operand is not finite
  bool finite_;
};

template <typename Check>
void ForTargets(const Check& check) {
  for (const std::string& target : SupportedTargets()) {
    SCOPED_TRACE(target);
    ForceTarget(target);
    check();
  }
  ForceTarget(SupportedTargets().front());
}

// In pieces that start and end inside vectors.
void RunInPieces(const Task& task) {
  const size_t size = task.left.size;
  RunTask(task, 0, 0);
  RunTask(task, size / 7, size);
  RunTask(task, 0, size / 7);
}

void Repack(Input from, Output to, const Options& options = {}) {
  RunInPieces({Operation::kRound, from, from, to, to.format, options});
}

template <typename T>
testing::AssertionResult SameBits(const std::vector<T>& got, const std::vector<double>& wanted) {
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::bit_cast<uint64_t>(double{got[i]}) == std::bit_cast<uint64_t>(wanted[i])) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << testing::PrintToString(got[i]) << ", not "
           << testing::PrintToString(wanted[i]);
  }
  return testing::AssertionSuccess();
}

class NarrowArrays : public testing::Test {
 protected:
  uint64_t Random() { return RandomAt(3, counter_++); }

  // A number of the format, often from one of its ends, or a midpoint, or a T next to either.
  template <typename T>
  T Awkward(Format format) {
    const uint64_t last = LargestPattern(format);
    const uint64_t few = std::min(Random() % 4, last);
    const uint64_t pattern =
        std::array{few, last - few, Random() % last, Random() % last}[Random() % 4];
    const double value = ValueOf(pattern, format);
    const double step =
        pattern == last ? value - ValueOf(last - 1, format) : ValueOf(pattern + 1, format) - value;
    const double share = std::array{0.0, 0.5, 0.5, 1.0, UnitInterval(Random())}[Random() % 5];
    auto result = static_cast<T>(value + step * share);
    if (Random() % 3 == 0)
      result = std::nextafter(result, static_cast<T>(Random() % 2 ? kInfinity : 0));
    if (Random() % 8 == 0) result = static_cast<T>(ValueOf(Random(), sizeof(T) == 4 ? kF32 : kF64));
    if (Random() % 8 == 0) result = std::ldexp(result, -static_cast<int>(Random() % 80));
    if (Random() % 40 == 0) result = static_cast<T>(Random() % 2 ? kInfinity : kNan);
    return Random() % 2 ? result : -result;
  }

  // Also ones that barely move the other operand, cancel it, or take it to a boundary.
  template <typename T>
  T Partner(Operation operation, T left, Format format) {
    const T other = Awkward<T>(format);
    const T nudge = std::ldexp(T(Random() % 2 ? 1 : -1), -static_cast<int>(Random() % 140));
    const bool add = operation == Operation::kAdd;
    return std::array<T, 4>{other, add ? left * nudge : 1 + nudge,
                            add ? other - left : other / left, add ? -left : nudge}[Random() % 4];
  }

  template <typename In, typename Out>
  void ExpectExact(Operation operation, Format format) {
    std::vector<In> left, right;
    for (size_t i = 0; i < 1300; ++i) {
      left.push_back(Awkward<In>(format));
      right.push_back(Partner(operation, left[i], format));
    }
    ExpectExact<In, Out>(operation, format, left, right);
  }

  template <typename In, typename Out>
  void ExpectExact(Operation operation, Format format, const std::vector<In>& left,
                   const std::vector<In>& right) {
    const size_t count = left.size();
    std::vector<Exact> exact;
    for (size_t i = 0; i < count; ++i) exact.emplace_back(operation, left[i], right[i]);
    for (const Rounding rounding : kRoundings) {
      for (const bool saturate : {false, true}) {
        const Options options{rounding, saturate, Random(), Random()};
        std::vector<double> wanted;
        for (size_t i = 0; i < count; ++i) wanted.push_back(exact[i].Rounded(format, options, i));
        ForTargets([&] {
          std::vector<Out> got(count);
          RunInPieces({operation, left, right, got, format, options});
          EXPECT_TRUE(SameBits(got, wanted))
              << "format " << format.exponent_bits << "," << format.mantissa_bits << ", rounding "
              << static_cast<int>(rounding) << ", saturate " << saturate << ", bytes "
              << sizeof(In);
        });
      }
    }
  }

  void ExpectExact(Operation operation) {
    for (const Format format : kFormats) {
      ExpectExact<double, double>(operation, format);
      if (Bias(format) + !format.has_infinity <= Bias(kF32) && format.mantissa_bits <= 23) {
        ExpectExact<float, float>(operation, format);
      } else {
        ExpectExact<float, double>(operation, format);
      }
    }
  }

  template <typename Pattern>
  void ExpectPacking(Format format) {
    std::vector<Pattern> patterns(size_t{1} << std::min(format.bits(), 16));
    std::vector<double> values;
    for (size_t i = 0; i < patterns.size(); ++i) {
      patterns[i] =
          static_cast<Pattern>(format.bits() <= 16 ? i : Random() >> (64 - format.bits()));
      values.push_back(ValueOf(patterns[i], format));
    }
    const auto round_trip = [&](auto zero) {
      std::vector unpacked(patterns.size(), zero);
      Repack({patterns, format}, unpacked);
      EXPECT_TRUE(SameBits(unpacked, values));
      std::vector<Pattern> packed(patterns.size());
      Repack(unpacked, {packed, format});
      for (size_t i = 0; i < packed.size(); ++i) {
        ASSERT_TRUE(packed[i] == patterns[i] || std::isnan(values[i])) << patterns[i];
        ASSERT_EQ(std::bit_cast<uint64_t>(ValueOf(packed[i], format)),
                  std::bit_cast<uint64_t>(values[i]));
      }
    };
    ForTargets([&] {
      round_trip(0.0);
      if (format.exponent_bits <= 8 && format.mantissa_bits <= 23) round_trip(0.0F);
    });
  }

 private:
  uint64_t counter_ = 0;
};

TEST_F(NarrowArrays, RoundsOnce) { ExpectExact(Operation::kRound); }
TEST_F(NarrowArrays, AddsWithOneRounding) { ExpectExact(Operation::kAdd); }
TEST_F(NarrowArrays, MultipliesWithOneRounding) { ExpectExact(Operation::kMultiply); }

TEST_F(NarrowArrays, MultipliesWhereDoublesStopBeingExact) {
  std::vector<double> left, right;
  for (int bits = 24; bits <= 29; ++bits) {
    const auto factor = [&] { return 1 + std::ldexp(Random() >> (65 - bits) | 1, 1 - bits); };
    for (const int power : {-1080, -1075, -1074, -1050, -1024, -1023, -1022, 0, 1022, 1023, 1024}) {
      for (int i = 0; i < 10; ++i) {
        left.push_back(std::ldexp(factor(), power / 2));
        right.push_back(std::ldexp(factor(), power - power / 2));
      }
    }
  }
  for (const Format format : {kF64, Format{11, 51}}) {
    ExpectExact<double, double>(Operation::kMultiply, format, left, right);
  }
}

TEST_F(NarrowArrays, UnpacksAndPacksEveryPattern) {
  for (const Format format : {kE4m3, kE5m2, Format{2, 1, false}, Format{1, 6}, Format{5, 0}}) {
    ExpectPacking<uint8_t>(format);
  }
  for (const Format format : {kF16, kBf16, Format{11, 4}}) ExpectPacking<uint16_t>(format);
  for (const Format format : {kF32, Format{8, 10}, Format{4, 27}}) ExpectPacking<uint32_t>(format);
  for (const Format format : {kE4m3, kF32, Format{10, 52}}) ExpectPacking<uint64_t>(format);
}

TEST_F(NarrowArrays, IgnoresBitsAboveAPattern) {
  const std::vector<uint16_t> patterns = {0xff38, 0x01b8};
  std::vector<float> values(2);
  Repack({patterns, kE4m3}, values);
  EXPECT_EQ(values, (std::vector<float>{1, -1}));
}

TEST_F(NarrowArrays, SumsInDoublesAndInOneOrder) {
  for (const size_t size : {0, 1, 31, 512, 513, 5000}) {
    std::vector<uint8_t> left, right;
    std::vector<double> reals;
    double sum = 0, dot = 0;  // both exact, whatever the order
    for (size_t i = 0; i < size; ++i) {
      left.push_back(Random() & 0xfe);
      right.push_back(Random() & 0xbe);
      reals.push_back(UnitInterval(Random()));
      sum += ValueOf(left[i], kE4m3);
      dot += ValueOf(left[i], kE4m3) * ValueOf(right[i], kE4m3);
    }
    const double squares = SumRange(reals, reals, 0, size);
    EXPECT_NEAR(squares, std::inner_product(reals.begin(), reals.end(), reals.begin(), 0.0), 1e-9);
    ForTargets([&] {
      EXPECT_EQ(SumRange({left, kE4m3}, std::nullopt, 0, size), sum);
      EXPECT_EQ(SumRange({left, kE4m3}, Input(right, kE4m3), 0, size), dot);
      EXPECT_EQ(SumRange(reals, reals, 0, size), squares);
    });
  }
}

}  // namespace
}  // namespace circa::narrow
