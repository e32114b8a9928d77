// What the scan's kernels share. Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_LANES_INL_H
#undef CIRCA_KERNELS_LANES_INL_H
#else
#define CIRCA_KERNELS_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>

#include "kernels/masks.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::ScalableTag<uint64_t>;
using Integers = hn::ScalableTag<int64_t>;
using Reals = hn::ScalableTag<double>;
inline constexpr size_t kLanes = hn::MaxLanes(Words());

// For each four bits, four lanes of all ones or all zeros.
template <typename T>
alignas(32) inline constexpr auto kLanePatterns = [] {
  std::array<std::array<T, 4>, 16> patterns{};
  for (size_t i = 0; i < 64; ++i)
    patterns[i / 4][i % 4] = T{0} - static_cast<T>(i / 4 >> i % 4 & 1);
  return patterns;
}();

// The lane mask of the rows from `row` on, which is a multiple of the number of lanes.
template <typename D>
HWY_INLINE auto LanesAt(D d, const void* bits, size_t row) {
  const uint8_t* bytes = static_cast<const uint8_t*>(bits) + row / 8;
  if constexpr (hn::MaxLanes(D()) >= 8) {
    return hn::LoadMaskBits(d, bytes);
  } else {
    constexpr size_t kCount = hn::MaxLanes(D());
    const hn::RebindToUnsigned<D> lanes;
    const auto& pattern =
        kLanePatterns<hn::TFromD<decltype(lanes)>>[(*bytes >> (row % 8)) % (1 << kCount)];
    return hn::MaskFromVec(hn::BitCast(d, hn::Load(lanes, pattern.data())));
  }
}

// A sum that starts at +0 never becomes −0, so adding a zero changes no bit of it.
template <typename M, typename V>
HWY_INLINE V AddWhere(M lanes, V sum, V term) {
#if HWY_MAX_BYTES == 64
  return hn::IfThenElse(lanes, hn::Add(sum, term), sum);
#else
  return hn::Add(sum, hn::IfThenElseZero(lanes, term));
#endif
}

// Around this number, neighbouring doubles are 1 apart, and so are their bit patterns. That
// converts whole numbers below 2^51 on targets without an instruction for it.
inline constexpr double kUnitSpacing = 0x1.8p52;

template <typename V>
HWY_INLINE hn::Vec<Reals> SmallRealOf(V integers) {
  const auto magic = hn::Set(Reals(), kUnitSpacing);
  const auto bits = hn::Add(hn::BitCast(Words(), integers), hn::BitCast(Words(), magic));
  return hn::Sub(hn::BitCast(Reals(), bits), magic);
}

HWY_INLINE hn::Vec<Integers> SmallIntegerOf(hn::Vec<Reals> whole) {
  const auto magic = hn::Set(Reals(), kUnitSpacing);
  return hn::BitCast(Integers(), hn::Sub(hn::BitCast(Words(), hn::Add(whole, magic)),
                                         hn::BitCast(Words(), magic)));
}

HWY_INLINE hn::Vec<Words> LoadPlane(const uint8_t* plane) {
  return hn::Load(Words(), reinterpret_cast<const uint64_t*>(plane));
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
