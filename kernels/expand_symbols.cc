#include "kernels/expand_symbols.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/expand_symbols.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

constexpr size_t kFewestCodes = 1024;

// Highway 1.0 has no look-up of bytes across a whole vector, so this names the instructions.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL

// NOLINTBEGIN(portability-simd-intrinsics, modernize-avoid-c-arrays)
ExpandedPrefix ExpandOn(const uint64_t* symbols, const uint8_t* lengths,
                        std::span<const uint8_t> codes, std::span<char> out) {
  if (std::min(codes.size(), out.size()) < kFewestCodes) return {};
  // Byte k of every symbol. A 0 is padding, so no symbol may hold one.
  alignas(64) uint8_t planes[8][256];
  int mismatch = 0;
  for (size_t k = 0; k < 8; ++k) {
    for (size_t code = 0; code < 256; ++code) {
      planes[k][code] = static_cast<uint8_t>(symbols[code] >> (8 * k));
      mismatch |= int{planes[k][code] != 0} ^ int { k < lengths[code] };
    }
  }
  if (mismatch != 0) return {};
  // Interleaving works within 16 bytes. This order of the codes makes up for that.
  alignas(64) uint8_t order[64];
  for (size_t i = 0; i < 64; ++i) order[i] = i % 16 / 2 * 8 + i / 16 * 2 + i % 2;
  const __m512i dealing = _mm512_load_si512(order);
  const __m512i escape = _mm512_set1_epi8(-1);

  size_t read = 0;
  size_t written = 0;
  uint64_t carry = 0;  // whether the last code was an escape
  for (; read + 64 <= codes.size() && written + 512 <= out.size(); read += 64) {
    __builtin_prefetch(codes.data() + read + 1024);
    const __m512i given = _mm512_loadu_si512(&codes[read]);
    const uint64_t escapes = _mm512_cmpeq_epi8_mask(given, escape);
    const uint64_t literals = escapes << 1 | carry;
    if ((literals & (escapes | _mm512_testn_epi8_mask(given, given))) != 0) break;
    carry = escapes >> 63;
    const __m512i index = _mm512_maskz_permutexvar_epi8(
        ~0ULL, dealing, _mm512_mask_mov_epi8(given, literals, escape));
    const __mmask64 high = _mm512_movepi8_mask(index);
    __m512i bytes[8];
    HWY_UNROLL(8)
    for (size_t k = 0; k < 8; ++k) {
      const auto* table = reinterpret_cast<const __m512i*>(planes[k]);
      const __m512i low = _mm512_mask2_permutex2var_epi8(table[0], index, ~high, table[1]);
      bytes[k] = _mm512_mask2_permutex2var_epi8(table[2], low, high, table[3]);
    }
    bytes[0] |=
        _mm512_maskz_permutexvar_epi8(~0ULL, dealing, _mm512_maskz_mov_epi8(literals, given));
    __m512i pairs[8];
    __m512i quads[8];
    HWY_UNROLL(4)
    for (size_t k = 0; k < 4; ++k) {
      pairs[k] = _mm512_unpacklo_epi8(bytes[2 * k], bytes[2 * k + 1]);
      pairs[k + 4] = _mm512_unpackhi_epi8(bytes[2 * k], bytes[2 * k + 1]);
    }
    HWY_UNROLL(4)
    for (size_t k = 0; k < 4; ++k) {
      quads[k / 2 * 4 + k % 2] = _mm512_unpacklo_epi16(pairs[2 * k], pairs[2 * k + 1]);
      quads[k / 2 * 4 + k % 2 + 2] = _mm512_unpackhi_epi16(pairs[2 * k], pairs[2 * k + 1]);
    }
    HWY_UNROLL(8)
    for (size_t k = 0; k < 8; ++k) {
      const __m512i first = quads[k / 2 * 2];
      const __m512i second = quads[k / 2 * 2 + 1];
      const __m512i eight = k % 2 == 0 ? _mm512_maskz_unpacklo_epi32(0xffff, first, second)
                                       : _mm512_maskz_unpackhi_epi32(0xffff, first, second);
      const __mmask64 used = _mm512_test_epi8_mask(eight, eight);
      _mm512_storeu_si512(&out[written], _mm512_mask_compress_epi8(eight, used, eight));
      written += hwy::PopCount(used);
    }
  }
  return {read - carry, written};
}

ExpandedPrefix SkipOn(const uint8_t* lengths, std::span<const uint8_t> codes, size_t most) {
  const auto table = [&](size_t part) HWY_ATTR { return _mm512_loadu_si512(lengths + 64 * part); };
  size_t read = 0;
  size_t bytes = 0;
  uint64_t carry = 0;
  for (; read + 64 <= codes.size(); read += 64) {
    __builtin_prefetch(codes.data() + read + 1024);
    const __m512i given = _mm512_loadu_si512(&codes[read]);
    const uint64_t escapes = _mm512_cmpeq_epi8_mask(given, _mm512_set1_epi8(-1));
    const uint64_t literals = escapes << 1 | carry;
    const __mmask64 high = _mm512_movepi8_mask(given);
    const __m512i low = _mm512_mask2_permutex2var_epi8(table(0), given, ~high, table(1));
    const __m512i sizes = _mm512_maskz_mov_epi8(
        ~(escapes | literals), _mm512_mask2_permutex2var_epi8(table(2), low, high, table(3)));
    // No eight of them add up to more than a byte holds.
    const __m128i sums = _mm512_maskz_cvtepi64_epi8(0xff, _mm512_sad_epu8(sizes, __m512i{}));
    const size_t more = _mm_cvtsi128_si64(_mm_sad_epu8(sums, __m128i{})) + hwy::PopCount(literals);
    if ((literals & escapes) != 0 || bytes + more > most) break;
    bytes += more;
    carry = escapes >> 63;
  }
  return {read - carry, bytes};
}
// NOLINTEND(portability-simd-intrinsics, modernize-avoid-c-arrays)

#else

using Bytes = hn::CappedTag<uint8_t, 32>;
constexpr size_t kBytes = hn::MaxLanes(Bytes());

HWY_INLINE hn::Mask<Bytes> IsEscape(const uint8_t* codes) {
  return hn::Eq(hn::LoadU(Bytes(), codes), hn::Set(Bytes(), 255));
}

// Finds how many bytes each code stands for: none if it is an escape, and one if it follows one.
class Sizer {
 public:
  explicit Sizer(const uint8_t* lengths) {
    for (size_t code = 0; code < 128; ++code)
      halves_[code] = static_cast<uint8_t>(lengths[code] | lengths[128 + code] << 4);
    halves_[127] &= 15;
  }

  // It reads the code before `codes` too, and is wrong after a byte 255 that stands for itself.
  HWY_INLINE hn::Vec<Bytes> At(const uint8_t* codes) const {
    const Bytes d;
#if HWY_TARGET == HWY_SCALAR
    const auto sizes = hn::Set(d, OfSymbol(*codes));
#else
    const auto given = hn::LoadU(d, codes);
    const auto is_set = [&](uint8_t bit) HWY_ATTR { return hn::TestBit(given, hn::Set(d, bit)); };
    const auto among_16 = [&](size_t first) HWY_ATTR {
      return hn::TableLookupBytes(hn::LoadDup128(d, &halves_[first]),
                                  hn::And(given, hn::Set(d, 15)));
    };
    const auto among_64 = [&](size_t first) HWY_ATTR {
      return hn::IfThenElse(is_set(32),
                            hn::IfThenElse(is_set(16), among_16(first + 48), among_16(first + 32)),
                            hn::IfThenElse(is_set(16), among_16(first + 16), among_16(first)));
    };
    const auto both = hn::IfThenElse(is_set(64), among_64(64), among_64(0));
    const auto sizes =
        hn::IfThenElse(is_set(128), hn::ShiftRight<4>(both), hn::And(both, hn::Set(d, 15)));
#endif
    return hn::IfThenElse(IsEscape(codes - 1), hn::Set(d, 1), sizes);
  }

  // Whether At is right for `count` codes.
  static HWY_INLINE bool Covers(const uint8_t* codes, size_t count) {
    auto twice = hn::FirstN(Bytes(), 0);
    for (size_t i = 0; i < count; i += kBytes)
      twice = hn::Or(twice, hn::And(IsEscape(codes + i - 1), IsEscape(codes + i)));
    return hn::AllFalse(Bytes(), twice);
  }

  uint8_t OfSymbol(uint8_t code) const { return halves_[code % 128] >> (code / 128 * 4) & 15; }

 private:
  alignas(16) std::array<uint8_t, 128> halves_;  // of a code, and above it of that code + 128
};

// An escape is no place to stop at.
ExpandedPrefix PrefixOf(std::span<const uint8_t> codes, size_t read, size_t bytes) {
  return {read - (codes[read - 1] == 255 ? 1 : 0), bytes};
}

// A byte after an escape is looked up as a symbol of its own, so no code takes a branch.
ExpandedPrefix ExpandOn(const uint64_t* symbols, const uint8_t* lengths,
                        std::span<const uint8_t> codes, std::span<char> out) {
  if (std::min(codes.size(), out.size()) < kFewestCodes) return {};
  const Sizer sizer(lengths);
  std::array<uint64_t, 512> bytes;
  std::copy_n(symbols, 256, bytes.begin());
  std::iota(bytes.begin() + 256, bytes.end(), 0);
  std::memcpy(out.data(), &bytes[codes[0]], sizeof(uint64_t));
  char* next = out.data() + sizer.OfSymbol(codes[0]);
  const char* const end = out.data() + out.size();
  constexpr size_t kRun = 128;
  size_t read = 1;
  for (; read + kRun <= codes.size() && end - next >= ptrdiff_t{8 * kRun}; read += kRun) {
    const uint8_t* given = &codes[read];
    __builtin_prefetch(given + 1024);
    __builtin_prefetch(given + 1088);
    std::array<uint64_t, kRun / 8> sizes;
    auto escapes = hn::FirstN(Bytes(), 0);
    for (size_t i = 0; i < kRun; i += kBytes) {
      hn::StoreU(sizer.At(given + i), Bytes(), reinterpret_cast<uint8_t*>(sizes.data()) + i);
      escapes = hn::Or(escapes, IsEscape(given + i - 1));
    }
    // A processor may hold a load back until it knows where each earlier store goes. So no
    // store's place depends on a load that comes just before it.
    const auto put = [&](const auto* places) HWY_ATTR {
      uint64_t coming = sizes[0];
      HWY_UNROLL(16)
      for (size_t i = 0; i < sizes.size(); ++i) {
        const uint64_t eight = std::exchange(coming, sizes[(i + 1) % sizes.size()]);
        HWY_UNROLL(8)
        for (size_t k = 0; k < 8; ++k) {
          std::memcpy(next, &bytes[places[8 * i + k]], sizeof(uint64_t));
          next += eight >> (8 * k) & 255;
        }
      }
    };
    if (hn::AllFalse(Bytes(), escapes)) {
      put(given);
      continue;
    }
    if (!Sizer::Covers(given, kRun)) break;
    std::array<uint16_t, kRun> places;
    for (size_t i = 0; i < kRun; ++i) places[i] = given[i] + ((given - 1)[i] == 255 ? 256 : 0);
    put(places.data());
  }
  return PrefixOf(codes, read, static_cast<size_t>(next - out.data()));
}

ExpandedPrefix SkipOn(const uint8_t* lengths, std::span<const uint8_t> codes, size_t most) {
  constexpr size_t kShortRun = 32;
  if (codes.empty() || most < kShortRun) return {};
  const Sizer sizer(lengths);
  const hn::CappedTag<uint64_t, 4> d;
  size_t read = 1;
  size_t bytes = sizer.OfSymbol(codes[0]);
  const auto skip_runs = [&](size_t run) HWY_ATTR {
    for (; read + run <= codes.size() && Sizer::Covers(&codes[read], run); read += run) {
      __builtin_prefetch(&codes[read] + 1024);
      __builtin_prefetch(&codes[read] + 1088);
      auto sums = hn::Zero(d);
      for (size_t i = 0; i < run; i += kBytes)
        sums = hn::Add(sums, hn::SumsOf8(sizer.At(&codes[read + i])));
      const size_t more = hn::GetLane(hn::SumOfLanes(d, sums));
      if (bytes + more > most) break;
      bytes += more;
    }
  };
  skip_runs(4 * kShortRun);
  skip_runs(kShortRun);
  return PrefixOf(codes, read, bytes);
}

#endif

}  // namespace
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(ExpandOn);
HWY_EXPORT(SkipOn);

ExpandedPrefix SkipSymbols(std::span<const uint8_t, 256> lengths, std::span<const uint8_t> codes,
                           size_t bytes) {
  return HWY_DYNAMIC_DISPATCH(SkipOn)(lengths.data(), codes, bytes);
}

ExpandedPrefix ExpandSymbols(std::span<const uint64_t, 256> symbols,
                             std::span<const uint8_t, 256> lengths, std::span<const uint8_t> codes,
                             std::span<char> out) {
  return HWY_DYNAMIC_DISPATCH(ExpandOn)(symbols.data(), lengths.data(), codes, out);
}

}  // namespace circa
#endif
