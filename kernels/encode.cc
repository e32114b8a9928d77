#include "kernels/encode.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/encode.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/to_planes-inl.h"

// Element-wise loops are left to the compiler, which vectorises them anew for each target.
HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

// Adding this to a double below 2^51 rounds it to an integer, which the low bits then hold.
constexpr double kRounder = 0x1.8p52;

// Turns a key into the bits of its real, and back, with no branch.
HWY_INLINE int64_t FlipNegative(int64_t bits) {
  return bits ^ static_cast<int64_t>(static_cast<uint64_t>(bits >> 63) >> 1);
}
HWY_INLINE double RealAt(int64_t key) { return std::bit_cast<double>(FlipNegative(key)); }
HWY_INLINE int64_t Select(uint8_t flag, int64_t yes, int64_t no) {
  return no ^ ((yes ^ no) & -int64_t{flag});
}

KeyRange ExtendRangeOn(KeyRange range, const int64_t* keys, size_t count, const uint8_t* valid) {
  int64_t low = range.min;
  int64_t high = range.max;
  if (valid == nullptr) {
    for (size_t i = 0; i < count; ++i) {
      low = HWY_MIN(low, keys[i]);
      high = HWY_MAX(high, keys[i]);
    }
    return {low, high};
  }
  constexpr KeyRange kNone;
  for (size_t i = 0; i < count; ++i) {
    const int64_t for_low = Select(valid[i], keys[i], kNone.min);
    const int64_t for_high = Select(valid[i], keys[i], kNone.max);
    low = HWY_MIN(low, for_low);
    high = HWY_MAX(high, for_high);
  }
  return {low, high};
}

size_t FindOutsideOn(const int64_t* keys, size_t count, KeyRange range, uint32_t* rows) {
  const hn::CappedTag<int64_t, 8> tag;
  const auto low = hn::Set(tag, range.min);
  const auto high = hn::Set(tag, range.max);
  size_t found = 0;
  for (size_t first = 0; first < count; first += hn::Lanes(tag)) {
    const size_t end = HWY_MIN(count, first + hn::Lanes(tag));
    if (end - first == hn::Lanes(tag)) {
      const auto some = hn::LoadU(tag, keys + first);
      if (hn::AllFalse(tag, hn::Or(hn::Lt(some, low), hn::Lt(high, some)))) continue;
    }
    for (size_t row = first; row < end; ++row) {
      rows[found] = static_cast<uint32_t>(row);
      found +=
          static_cast<size_t>(keys[row] < range.min) | static_cast<size_t>(keys[row] > range.max);
    }
  }
  return found;
}

void FillNullsOn(int64_t* HWY_RESTRICT keys, size_t count, const uint8_t* valid, int64_t filler) {
  for (size_t i = 0; i < count; ++i) keys[i] = Select(valid[i], keys[i], filler);
}

void RealsToKeysOn(const double* reals, size_t count, int64_t* HWY_RESTRICT keys) {
  constexpr int64_t kInfinityBits = 0x7ff0000000000000;
  constexpr int64_t kNanKey = 0x7ff8000000000000;
  for (size_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<int64_t>(reals[i]);
    keys[i] = static_cast<int64_t>(bits & ~kKeySign) > kInfinityBits ? kNanKey : FlipNegative(bits);
  }
}

double SumRealKeysOn(const int64_t* keys, size_t count, const uint8_t* valid) {
  double total = 0;
  for (size_t first = 0; first < count; first += kBlockRows) {
    const size_t rows = HWY_MIN(kBlockRows, count - first);
    HWY_ALIGN double terms[kBlockRows] = {};
    for (size_t i = 0; i < rows; ++i) {
      terms[i] =
          RealAt(valid == nullptr ? keys[first + i] : Select(valid[first + i], keys[first + i], 0));
    }
    for (size_t half = kBlockRows / 2; half > 0; half /= 2) {
      for (size_t i = 0; i < half; ++i) terms[i] += terms[half + i];
    }
    total += terms[0];
  }
  return total;
}

template <typename Real>
bool RoundTrips(const int64_t* keys, size_t count, double power) {
  int64_t difference = 0;
  for (size_t i = 0; i < count; ++i) {
    const double integer = (RealAt(keys[i]) * power + kRounder) - kRounder;
    const double back = static_cast<Real>(integer / power);
    difference |= std::bit_cast<int64_t>(back) ^ FlipNegative(keys[i]);
  }
  return difference == 0;
}

bool AreShortDecimalsOn(const int64_t* keys, size_t count, double power, bool single) {
  return single ? RoundTrips<float>(keys, count, power) : RoundTrips<double>(keys, count, power);
}

void ToShortDecimalsOn(int64_t* keys, size_t count, double power) {
  for (size_t i = 0; i < count; ++i) {
    keys[i] = std::bit_cast<int64_t>(RealAt(keys[i]) * power + kRounder) -
              std::bit_cast<int64_t>(kRounder);
  }
}

// Divides multiples of a step by a shift and a multiplication with an inverse modulo 2^64.
struct ExactDivisor {
  explicit ExactDivisor(uint64_t step) : shift(std::countr_zero(step)), inverse(step >> shift) {
    // Each of Newton's steps doubles the correct low bits, of which there are 3 at first.
    for (int i = 0; i < 5; ++i) inverse *= 2 - (step >> shift) * inverse;
  }

  int shift;
  uint64_t inverse;
};

HWY_INLINE uint64_t Distance(int64_t key, int64_t base) {
  return static_cast<uint64_t>(key) - static_cast<uint64_t>(base);
}

bool AreMultiples(const int64_t* keys, size_t count, int64_t base, uint64_t step) {
  const ExactDivisor divisor(step);
  uint64_t bits = 0;
  uint64_t largest = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t distance = Distance(keys[i], base);
    const uint64_t quotient = distance * divisor.inverse;
    bits |= distance;
    largest = HWY_MAX(largest, quotient);
  }
  // The multiples of an odd number take up all the small quotients, so any other is large.
  return std::countr_zero(bits) >= divisor.shift &&
         largest <= ~uint64_t{0} / (step >> divisor.shift);
}

uint64_t CommonStepOn(const int64_t* keys, size_t count, int64_t base) {
  uint64_t step = 0;
  for (size_t first = 0; first < count && step != 1; first += kBlockRows) {
    const size_t rows = HWY_MIN(kBlockRows, count - first);
    if (step != 0 && AreMultiples(keys + first, rows, base, step)) continue;
    for (size_t i = 0; i < rows && step != 1; ++i) {
      step = std::gcd(step, Distance(keys[first + i], base));
    }
  }
  return HWY_MAX(step, uint64_t{1});
}

template <typename Code>
void NarrowTo(int64_t* keys, size_t count, int64_t base, uint64_t step) {
  const ExactDivisor divisor(step);
  for (size_t first = 0; first < count; first += kBlockRows) {
    const size_t rows = HWY_MIN(kBlockRows, count - first);
    HWY_ALIGN Code codes[kBlockRows];
    for (size_t i = 0; i < rows; ++i) {
      codes[i] =
          static_cast<Code>((Distance(keys[first + i], base) >> divisor.shift) * divisor.inverse);
    }
    std::memcpy(reinterpret_cast<Code*>(keys) + first, codes, rows * sizeof(Code));
  }
}

void NarrowToCodesOn(int64_t* keys, size_t count, int64_t base, uint64_t step, int width) {
  if (width <= 8) return NarrowTo<uint8_t>(keys, count, base, step);
  if (width <= 16) return NarrowTo<uint16_t>(keys, count, base, step);
  if (width <= 32) return NarrowTo<uint32_t>(keys, count, base, step);
  NarrowTo<uint64_t>(keys, count, base, step);
}

template <typename Code>
UInt128 GatherFrom(const uint8_t* codes, const uint32_t* order, size_t count, int width,
                   uint8_t* planes) {
  const PlaneView layout{planes, static_cast<uint32_t>(BlocksFor(count)), width};
  // Reading the codes in order first is far cheaper than missing the cache on each line at random.
  for (size_t byte = 0; byte < count * sizeof(Code); byte += 64) __builtin_prefetch(codes + byte);
  UInt128 sum = 0;
  for (size_t block = 0; block < layout.blocks; ++block, order += kBlockRows) {
    const size_t rows = HWY_MIN(kBlockRows, count - block * kBlockRows);
    HWY_ALIGN Code gathered[kBlockRows];
#pragma GCC unroll 8
    for (size_t i = 0; i < rows; ++i) {
      std::memcpy(gathered + i, codes + size_t{order[i]} * sizeof(Code), sizeof(Code));
    }
    std::fill(gathered + rows, gathered + kBlockRows, 0);
    sum += WriteBlock(gathered, layout, block);
  }
  return sum;
}

UInt128 GatherToPlanesOn(const uint8_t* codes, const uint32_t* order, size_t count, int width,
                         uint8_t* planes) {
  if (width <= 8) return GatherFrom<uint8_t>(codes, order, count, width, planes);
  if (width <= 16) return GatherFrom<uint16_t>(codes, order, count, width, planes);
  if (width <= 32) return GatherFrom<uint32_t>(codes, order, count, width, planes);
  return GatherFrom<uint64_t>(codes, order, count, width, planes);
}

// A Feistel network on a grid of 2^low_bits columns and just enough rows to hold `size` cells.
// Each round shifts every row or every column cyclically by a hash of its number.
class Feistel {
 public:
  Feistel(uint64_t key, uint32_t size)
      : low_bits_(std::bit_width(size) / 2), grid_rows_(((size - 1) >> low_bits_) + 1) {
    for (size_t round = 0; round < kRounds; ++round) {
      keys_[round] = static_cast<uint32_t>(RandomAt(key, round));
    }
  }

  // Maps at most a block of cells, round by round, and returns the largest result.
  HWY_INLINE uint32_t Map(uint32_t* HWY_RESTRICT cells, size_t count, bool backward) const {
    const uint32_t low_mask = (1U << low_bits_) - 1;
    for (size_t round = kRounds; backward && round > 0; round -= 2) {
      for (size_t i = 0; i < count; ++i) {
        const uint32_t low = cells[i] & low_mask;
        uint32_t high = cells[i] >> low_bits_;
        high -= (Hash16(low + keys_[round - 1]) * grid_rows_) >> 16;
        const uint32_t wrapped = high + grid_rows_;
        high = HWY_MIN(high, wrapped);
        cells[i] = (high << low_bits_) | ((low - Hash16(high + keys_[round - 2])) & low_mask);
      }
    }
    for (size_t round = 0; !backward && round < kRounds; round += 2) {
      for (size_t i = 0; i < count; ++i) {
        uint32_t high = cells[i] >> low_bits_;
        const uint32_t low = (cells[i] + Hash16(high + keys_[round])) & low_mask;
        high += (Hash16(low + keys_[round + 1]) * grid_rows_) >> 16;
        const uint32_t wrapped = high - grid_rows_;
        cells[i] = (HWY_MIN(high, wrapped) << low_bits_) | low;
      }
    }
    uint32_t largest = 0;
    for (size_t i = 0; i < count; ++i) largest = HWY_MAX(largest, cells[i]);
    return largest;
  }

 private:
  static constexpr size_t kRounds = 8;

  static HWY_INLINE uint32_t Hash16(uint32_t x) {
    x *= 0x9e3779b1;
    return ((x ^ (x >> 15)) * 0x85ebca6b) >> 16;
  }

  int low_bits_;
  uint32_t grid_rows_;
  uint32_t keys_[kRounds];
};

void PermuteOn(uint64_t key, uint32_t size, uint32_t* positions, size_t count, bool backward) {
  const Feistel network(key, size);
  for (size_t first = 0; first < count; first += kBlockRows) {
    const size_t rows = HWY_MIN(kBlockRows, count - first);
    uint32_t* block = positions + first;
    if (network.Map(block, rows, backward) < size) continue;
    // A position that lands on one of the grid's few spare cells walks on along its cycle.
    for (size_t i = 0; i < rows; ++i) {
      while (block[i] >= size) network.Map(block + i, 1, backward);
    }
  }
}

}  // namespace
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(ExtendRangeOn);
HWY_EXPORT(FindOutsideOn);
HWY_EXPORT(FillNullsOn);
HWY_EXPORT(RealsToKeysOn);
HWY_EXPORT(SumRealKeysOn);
HWY_EXPORT(AreShortDecimalsOn);
HWY_EXPORT(ToShortDecimalsOn);
HWY_EXPORT(CommonStepOn);
HWY_EXPORT(NarrowToCodesOn);
HWY_EXPORT(GatherToPlanesOn);
HWY_EXPORT(PermuteOn);

KeyRange ExtendRange(KeyRange range, std::span<const int64_t> keys, const uint8_t* valid) {
  return HWY_DYNAMIC_DISPATCH(ExtendRangeOn)(range, keys.data(), keys.size(), valid);
}

size_t FindOutside(std::span<const int64_t> keys, KeyRange range, uint32_t* rows) {
  return HWY_DYNAMIC_DISPATCH(FindOutsideOn)(keys.data(), keys.size(), range, rows);
}

void FillNulls(std::span<int64_t> keys, const uint8_t* valid, int64_t filler) {
  if (valid != nullptr) HWY_DYNAMIC_DISPATCH(FillNullsOn)(keys.data(), keys.size(), valid, filler);
}

void RealsToKeys(std::span<const double> reals, int64_t* keys) {
  HWY_DYNAMIC_DISPATCH(RealsToKeysOn)(reals.data(), reals.size(), keys);
}

double SumRealKeys(std::span<const int64_t> keys, const uint8_t* valid) {
  return HWY_DYNAMIC_DISPATCH(SumRealKeysOn)(keys.data(), keys.size(), valid);
}

bool AreShortDecimals(std::span<const int64_t> keys, double power, bool single) {
  return HWY_DYNAMIC_DISPATCH(AreShortDecimalsOn)(keys.data(), keys.size(), power, single);
}

void ToShortDecimals(std::span<int64_t> keys, double power) {
  HWY_DYNAMIC_DISPATCH(ToShortDecimalsOn)(keys.data(), keys.size(), power);
}

uint64_t CommonStep(std::span<const int64_t> keys, int64_t base) {
  return HWY_DYNAMIC_DISPATCH(CommonStepOn)(keys.data(), keys.size(), base);
}

void NarrowToCodes(std::span<int64_t> keys, int64_t base, uint64_t step, int width) {
  HWY_DYNAMIC_DISPATCH(NarrowToCodesOn)(keys.data(), keys.size(), base, step, width);
}

UInt128 GatherToPlanes(const void* codes, std::span<const uint32_t> order, int width,
                       uint8_t* planes) {
  return HWY_DYNAMIC_DISPATCH(GatherToPlanesOn)(static_cast<const uint8_t*>(codes), order.data(),
                                                order.size(), width, planes);
}

void Permute(uint64_t key, uint32_t size, std::span<uint32_t> positions) {
  HWY_DYNAMIC_DISPATCH(PermuteOn)(key, size, positions.data(), positions.size(), false);
}

void Unpermute(uint64_t key, uint32_t size, std::span<uint32_t> positions) {
  HWY_DYNAMIC_DISPATCH(PermuteOn)(key, size, positions.data(), positions.size(), true);
}

}  // namespace circa
#endif
