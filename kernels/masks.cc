#include "kernels/masks.h"

#include <algorithm>
#include <bit>

#include "circa/types.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/masks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/count_ones-inl.h"
#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_BMI2_FMA)
HWY_INLINE uint64_t ExtractBits(uint64_t bits, uint64_t kept) { return _pext_u64(bits, kept); }
HWY_INLINE uint64_t DepositBits(uint64_t bits, uint64_t kept) { return _pdep_u64(bits, kept); }
#else
HWY_INLINE uint64_t ExtractBits(uint64_t bits, uint64_t kept) {
  uint64_t out = 0;
  for (int i = 0; kept != 0; kept &= kept - 1, ++i) {
    out |= (bits >> std::countr_zero(kept) & 1) << i;
  }
  return out;
}
HWY_INLINE uint64_t DepositBits(uint64_t bits, uint64_t kept) {
  uint64_t out = 0;
  for (; kept != 0; kept &= kept - 1, bits >>= 1) out |= (bits & 1) << std::countr_zero(kept);
  return out;
}
#endif

// The rows that equal `value` if kEqual, else those that do not.
template <bool kEqual, typename T>
HWY_INLINE void FromFlags(const T* flags, T value, size_t rows, Mask& out) {
  const hn::ScalableTag<T> d;
  size_t row = 0;
  for (; row + 64 <= rows; row += 64) {
    uint64_t word = 0;
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      uint64_t bits = 0;
      const auto set = hn::Eq(hn::LoadU(d, flags + row + i), hn::Set(d, value));
      hn::StoreMaskBits(d, set, reinterpret_cast<uint8_t*>(&bits));
      word |= bits << i;
    }
    out.words[row / 64] = kEqual ? word : ~word;
  }
  std::fill(out.words.data() + row / 64, out.words.data() + BlocksFor(rows) * kBlockWords, 0);
  for (; row < rows; ++row)
    out.words[row / 64] |= uint64_t{(flags[row] == value) == kEqual} << (row % 64);
}

}  // namespace

size_t Combine(MaskOp op, const Mask& a, const Mask& b, size_t blocks, Mask& out) {
  const Words d;
  const auto count = CountOnes(blocks * kBlockWords / kLanes, [&](size_t i) HWY_ATTR {
    const auto x = hn::Load(d, &a.words[i * kLanes]);
    const auto y = hn::Load(d, &b.words[i * kLanes]);
    auto both = hn::And(x, y);
    if (op == MaskOp::kOr) both = hn::Or(x, y);
    if (op == MaskOp::kAndNot) both = hn::AndNot(y, x);
    hn::Store(both, d, &out.words[i * kLanes]);
    return both;
  });
  return hn::GetLane(hn::SumOfLanes(d, count));
}

size_t Count(const Mask& mask, size_t blocks) {
  const Words d;
  const auto count = CountOnes(blocks * kBlockWords / kLanes, [&](size_t i) HWY_ATTR {
    return hn::Load(d, &mask.words[i * kLanes]);
  });
  return hn::GetLane(hn::SumOfLanes(d, count));
}

void Compact(const Mask& mask, const Mask& kept, size_t blocks, Mask& out) {
  out.Clear(blocks);
  uint64_t pending = 0;
  size_t rows = 0;
  for (size_t i = 0; i < blocks * kBlockWords; ++i) {
    const UInt128 bits = UInt128{ExtractBits(mask.words[i], kept.words[i])} << (rows % 64);
    pending |= static_cast<uint64_t>(bits);
    out.words[rows / 64] = pending;
    const size_t next = rows + hwy::PopCount(kept.words[i]);
    pending = next / 64 == rows / 64 ? pending : static_cast<uint64_t>(bits >> 64);
    rows = next;
  }
  if (rows % 64 != 0) out.words[rows / 64] = pending;
}

void Expand(const Mask& compact, const Mask& kept, size_t blocks, Mask& out) {
  size_t rows = 0;
  for (size_t i = 0; i < blocks * kBlockWords; ++i) {
    const size_t next = rows + hwy::PopCount(kept.words[i]);
    const uint64_t last = compact.words[(std::max<size_t>(next, 1) - 1) / 64];
    const UInt128 pair = UInt128{last} << 64 | compact.words[rows / 64];
    out.words[i] = DepositBits(static_cast<uint64_t>(pair >> (rows % 64)), kept.words[i]);
    rows = next;
  }
}

void FromBytes(const uint8_t* flags, size_t rows, Mask& out) {
  FromFlags<false>(flags, uint8_t{0}, rows, out);
}
void FromIntegers(const int64_t* flags, size_t rows, Mask& out) {
  FromFlags<false>(flags, int64_t{0}, rows, out);
}

void FromIds(const int64_t* ids, size_t rows, std::span<Mask> out) {
  const hn::Rebind<uint8_t, Words> narrow;
  std::array<uint8_t, kTileRows> bytes;
  for (size_t row = 0; row < rows; row += kLanes) {
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(Words(), hn::LoadU(Integers(), ids + row))),
               narrow, &bytes[row]);
  }
  for (size_t id = 0; id < out.size(); ++id)
    FromFlags<true>(bytes.data(), static_cast<uint8_t>(id), rows, out[id]);
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(Combine);
HWY_EXPORT(Count);
HWY_EXPORT(Compact);
HWY_EXPORT(Expand);
HWY_EXPORT(FromBytes);
HWY_EXPORT(FromIntegers);
HWY_EXPORT(FromIds);

void Mask::Fill(size_t rows) {
  std::fill_n(words.data(), rows / 64, ~uint64_t{0});
  std::fill(words.data() + rows / 64, words.data() + BlocksFor(rows) * kBlockWords, 0);
  if (rows % 64 != 0) words[rows / 64] = (uint64_t{1} << (rows % 64)) - 1;
}

void Mask::Clear(size_t blocks) { std::fill_n(words.data(), blocks * kBlockWords, 0); }

size_t CombineMasks(MaskOp op, const Mask& a, const Mask& b, size_t blocks, Mask& out) {
  return HWY_DYNAMIC_DISPATCH(Combine)(op, a, b, blocks, out);
}

size_t CountRows(const Mask& mask, size_t blocks) {
  return HWY_DYNAMIC_DISPATCH(Count)(mask, blocks);
}

void CompactMask(const Mask& mask, const Mask& kept, size_t blocks, Mask& out) {
  HWY_DYNAMIC_DISPATCH(Compact)(mask, kept, blocks, out);
}

void ExpandMask(const Mask& compact, const Mask& kept, size_t blocks, Mask& out) {
  HWY_DYNAMIC_DISPATCH(Expand)(compact, kept, blocks, out);
}

void MasksOfIds(const int64_t* ids, size_t rows, std::span<Mask> out) {
  HWY_DYNAMIC_DISPATCH(FromIds)(ids, rows, out);
}

void MaskFromFlags(const uint8_t* flags, size_t rows, Mask& out) {
  HWY_DYNAMIC_DISPATCH(FromBytes)(flags, rows, out);
}

void MaskFromFlags(const int64_t* flags, size_t rows, Mask& out) {
  HWY_DYNAMIC_DISPATCH(FromIntegers)(flags, rows, out);
}

}  // namespace circa
#endif
