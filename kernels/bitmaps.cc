#include "kernels/bitmaps.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bitmaps.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

// Both are plain loops, which gain from each target's instructions for shifting and counting.
void SetEach(const int64_t* bits, size_t count, std::span<uint64_t> bitmap) {
  uint64_t* words = bitmap.data();
  // Updates of a few words would wait for each other, and soon change nothing.
  constexpr size_t kFewWords = 256;
  if (bitmap.size() <= kFewWords) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) {
      const auto bit = static_cast<uint64_t>(bits[i]);
      if ((words[bit / 64] >> (bit % 64) & 1) == 0) [[unlikely]]
        words[bit / 64] |= uint64_t{1} << (bit % 64);
    }
    return;
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) {
    const auto bit = static_cast<uint64_t>(bits[i]);
    words[bit / 64] |= uint64_t{1} << (bit % 64);
  }
}

uint64_t CountBetween(std::span<const uint64_t> bitmap, uint64_t begin, uint64_t end) {
  const auto before = [&](uint64_t bit) {
    return std::popcount(bitmap[bit / 64] & ((uint64_t{1} << (bit % 64)) - 1));
  };
  uint64_t count = before(end);
  for (size_t word = begin / 64; word < end / 64; ++word) count += std::popcount(bitmap[word]);
  return count - before(begin);
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(SetEach);
HWY_EXPORT(CountBetween);

void SetBits(const int64_t* bits, size_t count, std::span<uint64_t> bitmap) {
  HWY_DYNAMIC_DISPATCH(SetEach)(bits, count, bitmap);
}

uint64_t CountBits(std::span<const uint64_t> bitmap, uint64_t begin, uint64_t end) {
  return HWY_DYNAMIC_DISPATCH(CountBetween)(bitmap, begin, end);
}

}  // namespace circa
#endif
