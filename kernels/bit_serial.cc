#include "kernels/bit_serial.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bit_serial.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

// Per row: whether it may still be in the range, and whether its planes so far equal each limit's.
struct Comparison {
  Mask tied_first;
  Mask tied_last;
};

// Compares one band of one block. `first` and `last` hold a word of equal bits for each plane.
// Returns whether any row is still tied with a limit.
template <bool kFirst, bool kLast>
HWY_INLINE bool CompareBand(const uint8_t* planes, int count, const uint64_t* first,
                            const uint64_t* last, size_t word, Comparison& state, Mask& alive) {
  const Words d;
  auto any_tied = hn::Zero(d);
  for (size_t i = 0; i < kBlockWords; i += kLanes) {
    auto inside = hn::Load(d, &alive.words[word + i]);
    auto tied_first = kFirst ? hn::Load(d, &state.tied_first.words[word + i]) : hn::Zero(d);
    auto tied_last = kLast ? hn::Load(d, &state.tied_last.words[word + i]) : hn::Zero(d);
    for (int plane = 0; plane < count; ++plane) {
      const auto bits = LoadPlane(planes + plane * kBlockBytes + i * 8);
      if constexpr (kFirst) {
        const auto limit = hn::Set(d, first[plane]);
        const auto parts = hn::And(tied_first, hn::Xor(bits, limit));
        inside = hn::AndNot(hn::And(parts, limit), inside);
        tied_first = hn::Xor(tied_first, parts);
      }
      if constexpr (kLast) {
        const auto parts = hn::And(tied_last, hn::Xor(bits, hn::Set(d, last[plane])));
        inside = hn::AndNot(hn::And(parts, bits), inside);
        tied_last = hn::Xor(tied_last, parts);
      }
    }
    hn::Store(inside, d, &alive.words[word + i]);
    if constexpr (kFirst) hn::Store(tied_first, d, &state.tied_first.words[word + i]);
    if constexpr (kLast) hn::Store(tied_last, d, &state.tied_last.words[word + i]);
    any_tied = hn::Or(any_tied, hn::Or(tied_first, tied_last));
  }
  return !hn::AllTrue(d, hn::Eq(any_tied, hn::Zero(d)));
}

template <bool kFirst, bool kLast>
HWY_INLINE size_t Compare(const PlaneSpan& span, CodeRange range, const Mask& candidates,
                          Mask& out) {
  const Words d;
  const PlaneView view = span.planes;
  const size_t blocks = span.blocks;
  Comparison state;
  for (size_t i = 0; i < blocks * kBlockWords; i += kLanes) {
    const auto rows = hn::Load(d, &candidates.words[i]);
    hn::Store(rows, d, &out.words[i]);
    if constexpr (kFirst) hn::Store(rows, d, &state.tied_first.words[i]);
    if constexpr (kLast) hn::Store(rows, d, &state.tied_last.words[i]);
  }
  size_t planes_read = 0;
  uint32_t open = (1U << blocks) - 1;
  for (int band = view.bands() - 1; band >= 0; --band) {
    if (open == 0) break;
    // Branching on single blocks pays only where most of them are decided.
    const bool eager = 2 * hwy::PopCount(open) > blocks;
    const int count = view.PlanesIn(band);
    std::array<uint64_t, kBandPlanes> first;
    std::array<uint64_t, kBandPlanes> last;
    for (int plane = 0; plane < count; ++plane) {
      const int bit = band * kBandPlanes + count - 1 - plane;
      first[plane] = -(range.first >> bit & 1);
      last[plane] = -(range.last >> bit & 1);
    }
    const size_t stride = count * kBlockBytes;
    const uint8_t* planes = view.data + view.Offset(band, span.first);
    uint32_t still_open = 0;
    for (size_t block = 0; block < blocks; ++block, planes += stride) {
      if (block % 4 == 0) span.Tick();
      if (!eager && (open >> block & 1) == 0) continue;
      const bool tied = CompareBand<kFirst, kLast>(planes, count, first.data(), last.data(),
                                                   block * kBlockWords, state, out);
      still_open |= uint32_t{tied} << block;
      planes_read += count;
    }
    open = still_open;
  }
  return planes_read * kBlockBytes;
}

}  // namespace

size_t Select(const PlaneSpan& span, CodeRange range, const Mask& candidates, Mask& out) {
  const int width = span.planes.width;
  if (range.first == 0) return Compare<false, true>(span, range, candidates, out);
  if (range.last == ~uint64_t{0} >> (64 - width)) {
    return Compare<true, false>(span, range, candidates, out);
  }
  return Compare<true, true>(span, range, candidates, out);
}

uint64_t Sum(const PlaneSpan& span, const Mask& selected) {
  const Words d;
  const PlaneView view = span.planes;
  const auto sum_blocks = [&](auto blocks) HWY_ATTR {
    auto total = hn::Zero(d);
    for (int band = view.bands() - 1; band >= 0; --band) {
      const int count = view.PlanesIn(band);
      const size_t stride = count * kBlockBytes;
      const uint8_t* planes = view.data + view.Offset(band, span.first);
      span.Tick();
      for (int plane = 0; plane < count; ++plane, planes += kBlockBytes) {
        auto ones = hn::Zero(d);
        for (size_t block = 0; block < blocks; ++block) {
          for (size_t i = 0; i < kBlockWords; i += kLanes) {
            const auto rows = hn::Load(d, &selected.words[block * kBlockWords + i]);
            const auto bits = LoadPlane(planes + block * stride + i * 8);
            ones = hn::Add(ones, hn::PopulationCount(hn::And(rows, bits)));
          }
        }
        total = hn::Add(hn::Add(total, total), ones);
      }
    }
    return hn::GetLane(hn::SumOfLanes(d, total));
  };
  // A constant count lets the compiler keep a whole tile's mask in registers.
  if (span.blocks == kTileBlocks) return sum_blocks(std::integral_constant<size_t, kTileBlocks>());
  return sum_blocks(span.blocks);
}

// Sums the wider column once under each plane of the narrower one.
ProductSums Products(const PlaneSpan& a, const PlaneSpan& b, const Mask& selected) {
  const Words d;
  const PlaneSpan& narrow = a.planes.width < b.planes.width ? a : b;
  const PlaneSpan& wide = a.planes.width < b.planes.width ? b : a;
  ProductSums sums{Sum(a, selected), Sum(b, selected)};

  for (int band = narrow.planes.bands() - 1; band >= 0; --band) {
    const int count = narrow.planes.PlanesIn(band);
    const uint8_t* planes = narrow.planes.data + narrow.planes.Offset(band, narrow.first);
    for (int plane = 0; plane < count; ++plane) {
      Mask rows;
      for (size_t i = 0; i < narrow.blocks * kBlockWords; i += kLanes) {
        const size_t line = i / kBlockWords * count + plane;
        const auto bits = LoadPlane(planes + line * kBlockBytes + i % kBlockWords * 8);
        hn::Store(hn::And(bits, hn::Load(d, &selected.words[i])), d, &rows.words[i]);
      }
      sums.products = 2 * sums.products + Sum(wide, rows);
    }
  }
  return sums;
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(Select);
HWY_EXPORT(Sum);
HWY_EXPORT(Products);

size_t SelectRange(const PlaneSpan& span, CodeRange range, const Mask& candidates, Mask& out) {
  return HWY_DYNAMIC_DISPATCH(Select)(span, range, candidates, out);
}

uint64_t SumCodes(const PlaneSpan& span, const Mask& selected) {
  return HWY_DYNAMIC_DISPATCH(Sum)(span, selected);
}

ProductSums SumProducts(const PlaneSpan& a, const PlaneSpan& b, const Mask& selected) {
  return HWY_DYNAMIC_DISPATCH(Products)(a, b, selected);
}

}  // namespace circa
#endif
