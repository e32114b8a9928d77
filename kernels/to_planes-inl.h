// Turns a block of codes into planes. Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_TO_PLANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_TO_PLANES_INL_H
#undef CIRCA_KERNELS_TO_PLANES_INL_H
#else
#define CIRCA_KERNELS_TO_PLANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>

#include "circa/types.h"
#include "kernels/planes.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Writes the low `planes` bits of a block's bytes as planes, the most significant first.
HWY_INLINE void TransposeBytes(const uint8_t* bytes, int planes, uint8_t* HWY_RESTRICT out) {
  for (int bit = planes - 1; bit >= 0; --bit, out += kBlockBytes) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
    for (size_t i = 0; i < kBlockBytes; ++i) {
      uint64_t word = 0;
      std::memcpy(&word, bytes + i * 8, 8);
      out[i] = (((word >> bit) & 0x0101010101010101) * 0x0102040810204080) >> 56;
    }
#else
    const hn::CappedTag<uint8_t, 64> tag;
    const auto mask = hn::Set(tag, static_cast<uint8_t>(1U << bit));
    for (size_t row = 0; row < kBlockRows; row += hn::Lanes(tag)) {
      uint8_t bits[8];
      hn::StoreMaskBits(tag, hn::TestBit(hn::Load(tag, bytes + row), mask), bits);
      std::memcpy(out + row / 8, bits, hn::Lanes(tag) / 8);
    }
#endif
  }
}

// Writes that block of `planes`, and returns the sum of its codes.
template <typename Code>
HWY_INLINE UInt128 WriteBlock(const Code* codes, const PlaneView& planes, size_t block) {
  UInt128 sum = 0;
  for (int band = 0; band < planes.bands(); ++band) {
    HWY_ALIGN uint8_t bytes[kBlockRows];
    uint32_t band_sum = 0;
    for (size_t i = 0; i < kBlockRows; ++i) {
      bytes[i] = static_cast<uint8_t>(codes[i] >> (band * kBandPlanes));
      band_sum += bytes[i];
    }
    sum += UInt128{band_sum} << (band * kBandPlanes);
    TransposeBytes(bytes, planes.PlanesIn(band),
                   const_cast<uint8_t*>(planes.data) + planes.Offset(band, block));
  }
  return sum;
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
