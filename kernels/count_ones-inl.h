// Counts set bits. Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_COUNT_ONES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_COUNT_ONES_INL_H
#undef CIRCA_KERNELS_COUNT_ONES_INL_H
#else
#define CIRCA_KERNELS_COUNT_ONES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

// In each lane, the set bits of at(0) to at(count − 1), which it calls in that order.
template <typename At>
HWY_INLINE hn::Vec<Words> CountOnes(size_t count, const At& at) {
  auto ones = hn::Zero(Words());
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_SCALAR
  HWY_UNROLL(8)
  for (size_t i = 0; i < count; ++i) ones = hn::Add(ones, hn::PopulationCount(at(i)));
#else
  // These targets count the bits of each byte, and adding up the bytes takes longer than that.
  constexpr size_t kMostInAByte = 16;
  const hn::ScalableTag<uint8_t> d;
  for (size_t first = 0; first < count; first += kMostInAByte) {
    auto bytes = hn::Zero(d);
    const size_t end = std::min(count, first + kMostInAByte);
    HWY_UNROLL(16)
    for (size_t i = first; i < end; ++i)
      bytes = hn::Add(bytes, hn::PopulationCount(hn::BitCast(d, at(i))));
    ones = hn::Add(ones, hn::SumsOf8(bytes));
  }
#endif
  return ones;
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
