#include "kernels/bit_serial.h"

#include "kernels/squares.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bit_serial.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/byte_sums-inl.h"
#include "kernels/count_ones-inl.h"
#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

constexpr size_t kPerBlock = kBlockWords / kLanes;  // vectors of a plane

enum class Test : uint8_t { kAtLeast, kAtMost, kBetween, kEqual };

// Per row: whether it may still be in the range and, if so, whether its planes so far equal each
// limit's.
template <typename T>
struct Standing {
  T* inside;
  T* tied_first;
  T* tied_last;
};

// One band of a span, and the limits' bits from that band up.
struct Band {
  const uint8_t* planes;
  int count;
  CodeRange limits;
  bool is_last;
};

// Compares a band of kBlocks blocks, from `block` on. Returns a bit for each block that still has
// a row which is tied with a limit.
template <Test kTest, size_t kBlocks>
HWY_INLINE uint32_t CompareBand(Band band, size_t block, Standing<const Mask> from,
                                Standing<Mask> to) {
  constexpr bool kFirst = kTest == Test::kAtLeast || kTest == Test::kBetween;
  constexpr bool kLast = kTest == Test::kAtMost || kTest == Test::kBetween;
  constexpr size_t kVectors = kBlocks * kPerBlock;
  const Words d;
  // NOLINTBEGIN(modernize-avoid-c-arrays): vectors lose their alignment
  hn::Vec<Words> inside[kVectors];
  hn::Vec<Words> tied_first[kVectors];
  hn::Vec<Words> tied_last[kVectors];
  // NOLINTEND(modernize-avoid-c-arrays)
  const size_t word = block * kBlockWords;
  for (size_t i = 0; i < kVectors; ++i) {
    inside[i] = hn::Load(d, &from.inside->words[word + i * kLanes]);
    tied_first[i] = kFirst ? hn::Load(d, &from.tied_first->words[word + i * kLanes]) : hn::Zero(d);
    tied_last[i] = kLast ? hn::Load(d, &from.tied_last->words[word + i * kLanes]) : hn::Zero(d);
  }
  const size_t stride = band.count * kBlockBytes;
  const uint8_t* plane = band.planes + block * stride;
  HWY_UNROLL(8)
  for (int bit = band.count - 1; bit >= 0; --bit, plane += kBlockBytes) {
    // Calls `update(i, bits)` for the plane's vectors.
    const auto each = [&](const auto& update) HWY_ATTR {
      HWY_UNROLL(8)
      for (size_t i = 0; i < kVectors; ++i)
        update(i, LoadPlane(plane + i / kPerBlock * stride + i % kPerBlock * kLanes * 8));
    };
    // A tied row whose bit is not the limit's falls below it or rises above it.
    const auto meet = [&](auto& tied, uint64_t limit, bool is_first) HWY_ATTR {
      const bool is_set = (limit >> bit & 1) != 0;
      if constexpr (kLanes == 8) {
        const auto limit_bits = hn::Set(d, -uint64_t{is_set});
        each([&](size_t i, auto bits) HWY_ATTR {
          const auto parts = hn::And(tied[i], hn::Xor(bits, limit_bits));
          inside[i] = hn::AndNot(hn::And(parts, is_first ? limit_bits : bits), inside[i]);
          tied[i] = hn::Xor(tied[i], parts);
        });
      } else if (is_set == is_first) {
        // Without logic on three operands, a branch is quicker. A row that leaves may stay tied.
        each([&](size_t i, auto bits) HWY_ATTR {
          inside[i] =
              hn::AndNot(is_first ? hn::AndNot(bits, tied[i]) : hn::And(bits, tied[i]), inside[i]);
        });
      } else {
        each([&](size_t i, auto bits) HWY_ATTR {
          tied[i] = is_first ? hn::AndNot(bits, tied[i]) : hn::And(bits, tied[i]);
        });
      }
    };
    if constexpr (kFirst) meet(tied_first, band.limits.first, true);
    if constexpr (kLast) meet(tied_last, band.limits.last, false);
    if constexpr (kTest == Test::kEqual) {
      const auto wanted = hn::Set(d, -(band.limits.first >> bit & 1));
      each([&](size_t i, auto bits)
               HWY_ATTR { inside[i] = hn::AndNot(hn::Xor(bits, wanted), inside[i]); });
    }
  }
  for (size_t i = 0; i < kVectors; ++i)
    hn::Store(inside[i], d, &to.inside->words[word + i * kLanes]);
  if (band.is_last) return 0;
  uint32_t open = 0;
  HWY_UNROLL(8)
  for (size_t i = 0; i < kVectors; ++i) {
    if constexpr (kFirst) hn::Store(tied_first[i], d, &to.tied_first->words[word + i * kLanes]);
    if constexpr (kLast) hn::Store(tied_last[i], d, &to.tied_last->words[word + i * kLanes]);
    const auto tied =
        kTest == Test::kEqual ? inside[i] : hn::And(inside[i], hn::Or(tied_first[i], tied_last[i]));
    open |= uint32_t{!hn::AllTrue(d, hn::Eq(tied, hn::Zero(d)))} << (i / kPerBlock);
  }
  return open << block;
}

template <Test kTest>
HWY_INLINE size_t Compare(const PlaneSpan& span, CodeRange range, const Mask& candidates,
                          Mask& out) {
  // So many blocks share each broadcast of a limit's bit, and still fit the registers.
  constexpr size_t kTogether = std::max<size_t>(kLanes / 2, 1);
  const PlaneView view = span.planes;
  const size_t blocks = span.blocks;
  Mask tied_first;
  Mask tied_last;
  Standing<const Mask> from{&candidates, &candidates, &candidates};
  const Standing<Mask> to{&out, &tied_first, &tied_last};
  size_t planes_read = 0;
  uint32_t open = (1U << blocks) - 1;
  for (int number = view.bands() - 1; number >= 0 && open != 0; --number) {
    const int shift = number * kBandPlanes;
    const Band band{view.data + view.Offset(number, span.first),
                    view.PlanesIn(number),
                    {range.first >> shift, range.last >> shift},
                    number == 0};
    // Branching on single blocks pays only where most of them are decided.
    const bool eager = 2 * hwy::PopCount(open) > blocks;
    uint32_t still_open = 0;
    size_t block = 0;
    for (; eager && block + kTogether <= blocks; block += kTogether) {
      if (block % 4 == 0) span.Tick();
      still_open |= CompareBand<kTest, kTogether>(band, block, from, to);
      planes_read += kTogether * band.count;
    }
    for (; block < blocks; ++block) {
      if (block % 4 == 0) span.Tick();
      if (!eager && (open >> block & 1) == 0) continue;
      still_open |= CompareBand<kTest, 1>(band, block, from, to);
      planes_read += band.count;
    }
    open = still_open;
    from = {to.inside, to.tied_first, to.tied_last};
  }
  return planes_read * kBlockBytes;
}

// A plane of a span: where it is in the first block, and how far on in each next one.
struct PlaneWalk {
  const uint8_t* first;
  size_t stride;
};

// Of kBlocks blocks, from `block` on. `planes` starts at the most significant.
template <size_t kBlocks>
HWY_INLINE void AddSquares(const PlaneSpan& span, const PlaneWalk* planes, size_t block,
                           const Mask& selected, hn::Vec<Words>& all_sums,
                           hn::Vec<Words>& all_squares) {
  constexpr size_t kVectors = kBlocks * kPerBlock;
  const Words d;
  const int width = span.planes.width;
  const auto bits = [&](int plane, size_t i) HWY_ATTR {
    const auto [first, stride] = planes[plane];
    return LoadPlane(first + (block + i / kPerBlock) * stride + i % kPerBlock * kLanes * 8);
  };
  auto sums = hn::Zero(d);
  auto squares = hn::Zero(d);
  for (int high = 0; high < width; ++high) {
    if (high % 4 == 0) span.Tick();
    hn::Vec<Words> rows[kVectors];  // NOLINT(modernize-avoid-c-arrays): they lose their alignment
    const auto ones = CountOnes(kVectors, [&](size_t i) HWY_ATTR {
      const auto chosen = hn::Load(d, &selected.words[block * kBlockWords + i * kLanes]);
      return rows[i] = hn::And(chosen, bits(high, i));
    });
    // Over the rows that have this bit, the sum of their lower bits.
    auto lower = hn::Zero(d);
    for (int low = high + 1; low < width; ++low) {
      const auto both =
          CountOnes(kVectors, [&](size_t i) HWY_ATTR { return hn::And(rows[i], bits(low, i)); });
      lower = hn::Add(hn::Add(lower, lower), both);
    }
    // A bit of the value b adds b × (b + 2 × the lower bits) to a code's square.
    const auto own = hn::ShiftLeftSame(ones, width - 1 - high);
    squares = hn::Add(hn::Add(squares, squares), hn::Add(own, hn::Add(lower, lower)));
    sums = hn::Add(sums, own);
  }
  all_sums = hn::Add(all_sums, sums);
  all_squares = hn::Add(all_squares, squares);
}

}  // namespace

size_t Select(const PlaneSpan& span, CodeRange range, const Mask& candidates, Mask& out) {
  const int width = span.planes.width;
  if (width == 0) {
    if (&out != &candidates) out.Slice(candidates, 0, span.blocks);
    return 0;
  }
  if (range.first == range.last) return Compare<Test::kEqual>(span, range, candidates, out);
  if (range.first == 0) return Compare<Test::kAtMost>(span, range, candidates, out);
  if (range.last == ~uint64_t{0} >> (64 - width))
    return Compare<Test::kAtLeast>(span, range, candidates, out);
  return Compare<Test::kBetween>(span, range, candidates, out);
}

SumAndSquares<uint64_t> SquaredCodes(const PlaneSpan& span, const Mask& selected) {
#if HWY_TARGET != HWY_AVX3_DL && HWY_TARGET != HWY_SCALAR
  if (const auto sums = SquaresOfBytes(span, selected)) return *sums;
#endif
  // As many blocks as eight vectors hold, and then fewer.
  constexpr size_t kMost = kLanes;
  constexpr size_t kSome = std::max<size_t>(kLanes / 4, 1);
  const Words d;
  const PlaneView view = span.planes;
  std::array<PlaneWalk, kMaxSquaredPlanes> planes;
  PlaneWalk* next = planes.data();
  for (int band = view.bands() - 1; band >= 0; --band) {
    const size_t stride = view.PlanesIn(band) * kBlockBytes;
    const uint8_t* first = view.data + view.Offset(band, span.first);
    for (size_t offset = 0; offset < stride; offset += kBlockBytes)
      *next++ = {first + offset, stride};
  }
  auto sums = hn::Zero(d);
  auto squares = hn::Zero(d);
  size_t block = 0;
  for (; block + kMost <= span.blocks; block += kMost)
    AddSquares<kMost>(span, planes.data(), block, selected, sums, squares);
  for (; block + kSome <= span.blocks; block += kSome)
    AddSquares<kSome>(span, planes.data(), block, selected, sums, squares);
  for (; block < span.blocks; ++block)
    AddSquares<1>(span, planes.data(), block, selected, sums, squares);
  return {hn::GetLane(hn::SumOfLanes(d, sums)), hn::GetLane(hn::SumOfLanes(d, squares))};
}

uint64_t Sum(const PlaneSpan& span, const Mask& selected) {
  const Words d;
  const PlaneView view = span.planes;
  constexpr int kPlanesPerTick = kLanes == 8 ? kBandPlanes : 2;
  const auto sum_blocks = [&](auto blocks) HWY_ATTR {
    auto total = hn::Zero(d);
    for (int band = view.bands() - 1; band >= 0; --band) {
      const int count = view.PlanesIn(band);
      const size_t stride = count * kBlockBytes;
      const uint8_t* planes = view.data + view.Offset(band, span.first);
      for (int plane = 0; plane < count; ++plane, planes += kBlockBytes) {
        if (plane % kPlanesPerTick == 0) span.Tick();
        const auto ones = CountOnes(blocks * kPerBlock, [&](size_t i) HWY_ATTR {
          return hn::And(hn::Load(d, &selected.words[i * kLanes]),
                         LoadPlane(planes + i / kPerBlock * stride + i % kPerBlock * kLanes * 8));
        });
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
ProductSums Products(const PlaneSpan& narrow, const PlaneSpan& wide, const Mask& selected) {
#if HWY_TARGET != HWY_AVX3_DL && HWY_TARGET != HWY_SCALAR
  if (const auto sums = ProductsOfBytes(narrow, wide, selected)) return *sums;
#endif
  const Words d;
  ProductSums sums{Sum(narrow, selected), Sum(wide, selected)};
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
HWY_EXPORT(SquaredCodes);

size_t SelectRange(const PlaneSpan& span, CodeRange range, const Mask& candidates, Mask& out) {
  return HWY_DYNAMIC_DISPATCH(Select)(span, range, candidates, out);
}

uint64_t SumCodes(const PlaneSpan& span, const Mask& selected) {
  return HWY_DYNAMIC_DISPATCH(Sum)(span, selected);
}

SumAndSquares<uint64_t> SumSquaredCodes(const PlaneSpan& span, const Mask& selected) {
  return HWY_DYNAMIC_DISPATCH(SquaredCodes)(span, selected);
}

ProductSums SumProducts(const PlaneSpan& a, const PlaneSpan& b, const Mask& selected) {
  if (a.planes.width <= b.planes.width) return HWY_DYNAMIC_DISPATCH(Products)(a, b, selected);
  const ProductSums sums = HWY_DYNAMIC_DISPATCH(Products)(b, a, selected);
  return {sums.b, sums.a, sums.products};
}

}  // namespace circa
#endif
