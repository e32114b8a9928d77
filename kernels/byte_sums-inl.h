// Sums of products, from the bytes of codes. Where no instruction counts a word's bits, that is
// quicker than a count for each pair of planes. Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_BYTE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_BYTE_SUMS_INL_H
#undef CIRCA_KERNELS_BYTE_SUMS_INL_H
#else
#define CIRCA_KERNELS_BYTE_SUMS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <optional>
#include <utility>

#include "kernels/bit_serial.h"
#include "kernels/lanes-inl.h"
#include "kernels/squares.h"
#include "kernels/transpose-inl.h"

#if HWY_TARGET != HWY_AVX3_DL && HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

// One byte of the code of each selected row, and 0 for each other row. The rows are out of order,
// but in the same way for every band.
class BandBytes {
 public:
  // Returns their sum, at the band's place in a code.
  HWY_NOINLINE uint64_t Read(const PlaneSpan& span, int band, const Mask& selected) {
    const Words d;
    const int count = span.planes.PlanesIn(band);
    const uint8_t* planes = span.planes.data + span.planes.Offset(band, span.first);
    shift_ = band * kBandPlanes;
    size_ = span.blocks * kBlockRows / sizeof(uint64_t);
    auto sums = hn::Zero(d);
    uint64_t* out = words_.data();
    for (size_t block = 0; block < span.blocks; ++block, planes += count * kBlockBytes) {
      if (block % 2 == 0) span.Tick();
      for (size_t word = 0; word < kBlockWords; word += kLanes) {
        const auto rows = hn::Load(d, &selected.words[block * kBlockWords + word]);
        Eight bits;
        HWY_UNROLL(8)
        for (int k = 0; k < kBandPlanes; ++k) {
          bits[k] =
              k < count
                  ? hn::And(rows, LoadPlane(planes + (count - 1 - k) * kBlockBytes + word * 8))
                  : hn::Zero(d);
        }
        TransposeBits(bits);
        HWY_UNROLL(8)
        for (const auto bytes : bits) {
          hn::Store(bytes, d, std::exchange(out, out + kLanes));
          sums = hn::Add(sums, hn::SumsOf8(hn::BitCast(hn::ScalableTag<uint8_t>(), bytes)));
        }
      }
    }
    return hn::GetLane(hn::SumOfLanes(d, sums)) << shift_;
  }

  // The sum of each row's product, at its place in the product of the codes.
  HWY_NOINLINE uint64_t Times(const BandBytes& other) const {
    const hn::ScalableTag<uint16_t> pairs;
    const hn::ScalableTag<int16_t> factors;
    const hn::ScalableTag<int32_t> d;  // holds a whole tile's sum
    const auto low = hn::Set(pairs, 255);
    auto sums = hn::Zero(d);
    auto more = hn::Zero(d);
    const auto add = [&](auto a, auto b) HWY_ATTR {
      sums = hn::ReorderWidenMulAccumulate(d, hn::BitCast(factors, a), hn::BitCast(factors, b),
                                           sums, more);
    };
    HWY_UNROLL(2)
    for (size_t word = 0; word < size_; word += kLanes) {
      const auto a = hn::BitCast(pairs, hn::Load(Words(), &words_[word]));
      const auto b = hn::BitCast(pairs, hn::Load(Words(), &other.words_[word]));
      add(hn::And(a, low), hn::And(b, low));
      add(hn::ShiftRight<8>(a), hn::ShiftRight<8>(b));
    }
    const auto total = static_cast<uint64_t>(hn::GetLane(hn::SumOfLanes(d, hn::Add(sums, more))));
    return total << (shift_ + other.shift_);
  }

  // In the time that it takes to count one plane.
  static constexpr int kReadCost = 12;
  static constexpr int kTimesCost = 6;

 private:
  alignas(kBlockBytes) std::array<uint64_t, kTileRows / sizeof(uint64_t)> words_;
  size_t size_ = 0;
  int shift_ = 0;
};

// Nothing if counting planes is quicker. `a` is the narrower.
HWY_INLINE std::optional<ProductSums> ProductsOfBytes(const PlaneSpan& a, const PlaneSpan& b,
                                                      const Mask& selected) {
  const int cost = BandBytes::kReadCost * (a.planes.bands() + b.planes.bands()) +
                   BandBytes::kTimesCost * a.planes.bands() * b.planes.bands();
  if (cost >= (a.planes.width + 1) * (b.planes.width + 1)) return std::nullopt;
  std::array<BandBytes, kMaxSummedPlanes / 2 / kBandPlanes + 1> narrow;
  BandBytes wide;
  ProductSums sums;
  for (int i = 0; i < a.planes.bands(); ++i) sums.a += narrow[i].Read(a, i, selected);
  for (int k = 0; k < b.planes.bands(); ++k) {
    sums.b += wide.Read(b, k, selected);
    for (int i = 0; i < a.planes.bands(); ++i) sums.products += wide.Times(narrow[i]);
  }
  return sums;
}

// Nothing if counting planes is quicker.
HWY_INLINE std::optional<SumAndSquares<uint64_t>> SquaresOfBytes(const PlaneSpan& span,
                                                                 const Mask& selected) {
  const auto pairs_of = [](int count) { return count * (count + 1) / 2; };
  const int bands = span.planes.bands();
  const int cost = BandBytes::kReadCost * bands + BandBytes::kTimesCost * pairs_of(bands);
  if (cost >= pairs_of(span.planes.width)) return std::nullopt;
  std::array<BandBytes, kMaxSquaredPlanes / kBandPlanes + 1> bytes;
  SumAndSquares<uint64_t> sums{};
  for (int k = 0; k < bands; ++k) {
    sums.sum += bytes[k].Read(span, k, selected);
    for (int i = 0; i <= k; ++i) sums.squares += (i < k ? 2 : 1) * bytes[k].Times(bytes[i]);
  }
  return sums;
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
