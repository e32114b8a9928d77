// What the scan's kernels share. Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_LANES_INL_H
#undef CIRCA_KERNELS_LANES_INL_H
#else
#define CIRCA_KERNELS_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/masks.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::ScalableTag<uint64_t>;
using Integers = hn::ScalableTag<int64_t>;
using Reals = hn::ScalableTag<double>;
inline constexpr size_t kLanes = hn::MaxLanes(Words());

// The lane mask of the rows from `row` on, which is a multiple of the number of lanes.
template <typename D>
HWY_INLINE auto LanesAt(D d, const void* bits, size_t row) {
  const uint8_t* bytes = static_cast<const uint8_t*>(bits) + row / 8;
  if constexpr (hn::MaxLanes(D()) >= 8) {
    return hn::LoadMaskBits(d, bytes);
  } else {
    const uint64_t shifted = *bytes >> (row % 8);
    return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&shifted));
  }
}

HWY_INLINE hn::Vec<Words> LoadPlane(const uint8_t* plane) {
  return hn::Load(Words(), reinterpret_cast<const uint64_t*>(plane));
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
