// Transposes eight vectors. Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_TRANSPOSE_INL_H
#undef CIRCA_KERNELS_TRANSPOSE_INL_H
#else
#define CIRCA_KERNELS_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

using Eight =
    hn::Vec<Words>[8];  // NOLINT(modernize-avoid-c-arrays): std::array drops their alignment

// Interleaving works within blocks of 16 bytes. Dealing a vector's pairs of bytes to its blocks in
// turn, beforehand, makes the results come out in order.
HWY_INLINE hn::Vec<Words> Deal(hn::Vec<Words> vector) {
#if HWY_MAX_BYTES == 64
  // Highway 1.0.3 has no permutation of 16-bit lanes.
  alignas(64) static constexpr std::array<uint16_t, 32> kOrder = {
      0, 4, 8,  12, 16, 20, 24, 28, 1, 5, 9,  13, 17, 21, 25, 29,
      2, 6, 10, 14, 18, 22, 26, 30, 3, 7, 11, 15, 19, 23, 27, 31};
  return {_mm512_permutexvar_epi16(_mm512_load_si512(kOrder.data()), vector.raw)};
#elif HWY_MAX_BYTES == 32
  alignas(16) static constexpr std::array<uint8_t, 16> kEvenPairsFirst = {
      0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  static constexpr std::array<int64_t, 4> kEvenWordsFirst = {0, 2, 1, 3};
  const hn::ScalableTag<uint8_t> bytes;
  const auto sorted = hn::TableLookupBytes(hn::BitCast(bytes, vector),
                                           hn::LoadDup128(bytes, kEvenPairsFirst.data()));
  return hn::TableLookupLanes(hn::BitCast(Words(), sorted),
                              hn::SetTableIndices(Words(), kEvenWordsFirst.data()));
#else
  return vector;
#endif
}

template <int kDistance>
HWY_INLINE void SwapBits(Eight& bits, uint64_t pattern) {
  const auto low = hn::Set(Words(), pattern);
  HWY_UNROLL(8)
  for (int k = 0; k < 8; ++k) {
    if ((k & kDistance) != 0) continue;
    const auto first = bits[k];
    const auto second = bits[k + kDistance];
#if HWY_MAX_BYTES == 64
    // Spelled out, since IfVecThenElse is not bitwise on every target. Compilers fuse it.
    const auto select = [&](auto yes, auto no)
                            HWY_ATTR { return hn::Xor(no, hn::And(low, hn::Xor(yes, no))); };
    bits[k] = select(first, hn::ShiftLeft<kDistance>(second));
    bits[k + kDistance] = select(hn::ShiftRight<kDistance>(first), second);
#else
    const auto changes = hn::And(low, hn::Xor(hn::ShiftRight<kDistance>(first), second));
    bits[k] = hn::Xor(first, hn::ShiftLeft<kDistance>(changes));
    bits[k + kDistance] = hn::Xor(second, changes);
#endif
  }
}

// In each byte, bit j of vector k and bit k of vector j change places.
HWY_INLINE void TransposeBits(Eight& bits) {
  SwapBits<1>(bits, 0x5555555555555555);
  SwapBits<2>(bits, 0x3333333333333333);
  SwapBits<4>(bits, 0x0f0f0f0f0f0f0f0f);
}

template <typename T>
HWY_INLINE void Zip(hn::Vec<Words> a, hn::Vec<Words> b, hn::Vec<Words>* out) {
  const hn::ScalableTag<T> d;
  out[0] = hn::BitCast(Words(), hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b)));
  out[1] = hn::BitCast(Words(), hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b)));
}

// Byte i of the dealt vector k becomes byte k of the i-th 64-bit lane of all eight.
HWY_INLINE void InterleaveBytes(Eight& a) {
  Eight b;
  Eight c;
  for (int k = 0; k < 8; k += 2) Zip<uint8_t>(a[k], a[k + 1], &b[k]);
  for (int k = 0; k < 8; k += 4) {
    Zip<uint16_t>(b[k], b[k + 2], &c[k]);
    Zip<uint16_t>(b[k + 1], b[k + 3], &c[k + 2]);
  }
  for (size_t k = 0; k < 4; ++k) Zip<uint32_t>(c[k], c[k + 4], &a[2 * k]);
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
