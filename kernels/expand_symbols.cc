#include "kernels/expand_symbols.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/expand_symbols.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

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

// A byte after an escape is looked up as a symbol of its own, so no branch depends on the codes.
ExpandedPrefix ExpandOn(const uint64_t* symbols, const uint8_t* lengths,
                        std::span<const uint8_t> codes, std::span<char> out) {
  if (std::min(codes.size(), out.size()) < kFewestCodes) return {};
  std::array<uint64_t, 512> bytes;
  std::array<uint8_t, 512> sizes;
  for (size_t code = 0; code < 256; ++code) {
    bytes[code] = symbols[code];
    sizes[code] = code == 255 ? 0 : lengths[code];
    bytes[256 + code] = code;
    sizes[256 + code] = 1;
  }
  std::memcpy(out.data(), &bytes[codes[0]], sizeof(uint64_t));
  char* next = out.data() + sizes[codes[0]];
  const char* const end = out.data() + out.size();
  constexpr size_t kRun = 128;
  size_t read = 1;
  for (; read + kRun <= codes.size() && end - next >= ptrdiff_t{8 * kRun}; read += kRun) {
    const uint8_t* given = &codes[read];
    __builtin_prefetch(given + 1024);
    __builtin_prefetch(given + 1088);
    std::array<uint16_t, kRun> places;
    uint16_t largest = 0;
    for (size_t i = 0; i < kRun; ++i) {
      places[i] = given[i] + ((given - 1)[i] == 255 ? 256 : 0);
      largest = std::max(largest, places[i]);
    }
    if (largest == 511) break;
    HWY_UNROLL(16)
    for (const size_t place : places) {
      std::memcpy(next, &bytes[place], sizeof(uint64_t));
      next += sizes[place];
    }
  }
  return {read - (codes[read - 1] == 255 ? 1 : 0), static_cast<size_t>(next - out.data())};
}

ExpandedPrefix SkipOn(const uint8_t* lengths, std::span<const uint8_t> codes, size_t most) {
  constexpr size_t kRun = 32;
  ExpandedPrefix done;
  while (done.codes + kRun < codes.size()) {
    const uint8_t* given = &codes[done.codes];
    __builtin_prefetch(given + 1024);
    size_t more = 0;
    size_t read = 0;
    if (std::memchr(given, 255, kRun) == nullptr) {
      for (; read < kRun; ++read) more += lengths[given[read]];
    }
    for (; read < kRun; read += given[read] == 255 ? 2 : 1)
      more += given[read] == 255 ? 1 : lengths[given[read]];
    if (done.bytes + more > most) break;
    done = {done.codes + read, done.bytes + more};
  }
  return done;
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
