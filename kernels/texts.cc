#include "kernels/texts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/sanitizer.h"
#include "base/text_order.h"
#include "circa/types.h"
#include "kernels/hash_texts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/texts.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

// Texts are taken this many bytes at a time, so that the loops over most of them run just once.
constexpr size_t kStride = kTextSlack;
using Chars = hn::CappedTag<int8_t, kStride>;
constexpr size_t kChars = hn::MaxLanes(Chars());
constexpr size_t kLeastPage = 4096;
using Spare = std::array<int8_t, kStride>;

// A whole stride that starts with the text from `at` on, of which there is some. It is the text
// itself, unless that would reach into another page, which may not be mapped.
HWY_INLINE const int8_t* StrideAt(std::string_view text, size_t at, Spare& spare) {
  const auto* bytes = reinterpret_cast<const int8_t*>(text.data() + at);
  if (!kSanitizesAddresses &&
      HWY_LIKELY(reinterpret_cast<uintptr_t>(bytes) % kLeastPage <= kLeastPage - kStride)) {
    return bytes;
  }
  spare = {};
  std::memcpy(spare.data(), bytes, std::min(text.size() - at, kStride));
  return spare.data();
}

// A bit for each of the first `count` bytes of a stride, if `test(offset)` has set its lane.
template <typename Test>
HWY_INLINE uint64_t BitsWhere(size_t count, const Test& test) {
  uint64_t all = 0;
  HWY_UNROLL(4)
  for (size_t offset = 0; offset < kStride; offset += kChars) {
    uint64_t bits = 0;
    hn::StoreMaskBits(Chars(), test(offset), reinterpret_cast<uint8_t*>(&bits));
    all |= bits << offset;
  }
  return all & ~uint64_t{0} >> (kStride - std::min(count, kStride));
}

// A place is compared in full only if three of its bytes match.
size_t FindIn(std::string_view text, std::string_view sought) {
  const Chars d;
  const size_t size = sought.size();
  if (size == 0) return 0;
  for (size_t first = 0; first + size <= text.size(); first += kStride) {
    std::array<Spare, 3> spares;
    const int8_t* front = StrideAt(text, first, spares[0]);
    const int8_t* middle = StrideAt(text, first + size / 2, spares[1]);
    const int8_t* back = StrideAt(text, first + size - 1, spares[2]);
    uint64_t hits = BitsWhere(text.size() - size + 1 - first, [&](size_t offset) HWY_ATTR {
      const auto is = [&](const int8_t* bytes, size_t i) HWY_ATTR {
        return hn::Eq(hn::LoadU(d, bytes + offset), hn::Set(d, static_cast<int8_t>(sought[i])));
      };
      return hn::And(hn::And(is(front, 0), is(middle, size / 2)), is(back, size - 1));
    });
    for (; hits != 0; hits &= hits - 1) {
      const size_t start = first + std::countr_zero(hits);
      if (size <= 3 || SameBytes(&text[start], sought.data(), size)) return start;
    }
  }
  return std::string_view::npos;
}

// The first pass settles the texts of one stride in which no place is likely, and a short `sought`.
void FindEachOn(const std::string_view* texts, size_t count, std::string_view sought,
                int64_t* places) {
  constexpr size_t kRun = 256;
  static constexpr std::array<int8_t, 2 * kStride> kNothing{};
  const Chars d;
  const size_t size = sought.size();
  if (kSanitizesAddresses || size == 0 || size > kStride) {
    for (size_t i = 0; i < count; ++i) places[i] = static_cast<int64_t>(FindIn(texts[i], sought));
    return;
  }
  const auto byte = [&](size_t i) HWY_ATTR { return hn::Set(d, static_cast<int8_t>(sought[i])); };
  const auto front = byte(0);
  const auto middle = byte(size / 2);
  const auto back = byte(size - 1);
  for (size_t first = 0; first < count; first += kRun) {
    std::array<size_t, kRun> open;
    size_t opened = 0;
    for (size_t i = first; i < std::min(count, first + kRun); ++i) {
      const std::string_view text = texts[i];
      const size_t starts = std::max(text.size() + 1, size) - size;
      const bool is_near_end =
          reinterpret_cast<uintptr_t>(text.data()) % kLeastPage > kLeastPage - kStride - size;
      const std::array choices = {reinterpret_cast<const int8_t*>(text.data()), kNothing.data()};
      const int8_t* bytes = choices[size_t{is_near_end} | size_t{starts == 0}];
      uint64_t hits = BitsWhere(std::max<size_t>(starts, 1), [&](size_t offset) HWY_ATTR {
        const auto is = [&](size_t at, auto wanted)
                            HWY_ATTR { return hn::Eq(hn::LoadU(d, bytes + offset + at), wanted); };
        return hn::And(hn::And(is(0, front), is(size / 2, middle)), is(size - 1, back));
      });
      hits &= -uint64_t{starts > 0};
      places[i] = int64_t{std::countr_zero(hits)} | -int64_t{hits == 0};
      open[opened] = i;
      opened += size_t{is_near_end} | (size_t{hits == 0} & size_t{starts > kStride}) |
                (size_t{hits != 0} & size_t{size > 3});
    }
    for (const size_t i : std::span(open).first(opened))
      places[i] = static_cast<int64_t>(FindIn(texts[i], sought));
  }
}

HWY_INLINE int64_t CountIn(std::string_view text) {
  const Chars d;
  size_t count = text.size();
  for (size_t at = 0; at < text.size(); at += kStride) {
    Spare spare;
    const int8_t* bytes = StrideAt(text, at, spare);
    count -= hwy::PopCount(BitsWhere(text.size() - at, [&](size_t offset) HWY_ATTR {
      return hn::Lt(hn::LoadU(d, bytes + offset), hn::Set(d, -64));
    }));
  }
  return static_cast<int64_t>(count);
}

int64_t CountOne(std::string_view text) { return CountIn(text); }

void CountEachOn(const std::string_view* texts, size_t count, int64_t* counts) {
  for (size_t i = 0; i < count; ++i) counts[i] = CountIn(texts[i]);
}

// Returns whether all of it is ASCII.
HWY_INLINE bool ChangeCaseOf(std::string_view text, char first, char* out) {
  const Chars d;
  const auto before = hn::Set(d, static_cast<int8_t>(first - 1));
  const auto after = hn::Set(d, static_cast<int8_t>(first + 26));
  uint64_t others = 0;
  for (size_t at = 0; at < text.size(); at += kStride) {
    Spare spare;
    const int8_t* stride = StrideAt(text, at, spare);
    others |= BitsWhere(text.size() - at, [&](size_t offset) HWY_ATTR {
      const auto bytes = hn::LoadU(d, stride + offset);
      const auto letters = hn::And(hn::Gt(bytes, before), hn::Lt(bytes, after));
      hn::StoreU(hn::Xor(bytes, hn::IfThenElseZero(letters, hn::Set(d, 0x20))), d,
                 reinterpret_cast<int8_t*>(out + at + offset));
      return hn::Lt(bytes, hn::Zero(d));
    });
  }
  return others == 0;
}

char* ChangeCasesOn(std::string_view* texts, size_t count, char first, char* out,
                    bool* beyond_ascii) {
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = texts[i];
    beyond_ascii[i] = !ChangeCaseOf(text, first, out);
    texts[i] = {out, text.size()};
    out += text.size();
  }
  return out;
}

HWY_INLINE void CopyOne(std::string_view text, char* out) {
  const Chars d;
  if (text.size() > 4 * kStride) return static_cast<void>(std::ranges::copy(text, out));
  for (size_t at = 0; at < text.size(); at += kStride) {
    Spare spare;
    const int8_t* bytes = StrideAt(text, at, spare);
    HWY_UNROLL(4)
    for (size_t offset = 0; offset < kStride; offset += kChars)
      hn::StoreU(hn::LoadU(d, bytes + offset), d, reinterpret_cast<int8_t*>(out + at + offset));
  }
}

// Takes half a stride at a time, padded with zeros.
void HashOn(const std::string_view* texts, size_t count, uint64_t* hashes) {
  constexpr size_t kHalf = kStride / 2;
  static constexpr auto kOnesThenZeros = [] {
    std::array<uint8_t, kStride> bytes{};
    std::fill_n(bytes.begin(), kHalf, 0xff);
    return bytes;
  }();
  const auto fold = [](uint64_t a, uint64_t b) {
    const UInt128 product = UInt128{a} * b;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = texts[i];
    uint64_t hash = text.size();
    for (size_t at = 0; at < text.size(); at += kHalf) {
      Spare spare;
      const int8_t* bytes = StrideAt(text, at, spare);
      const uint8_t* mask = &kOnesThenZeros[kHalf - std::min(text.size() - at, kHalf)];
      const auto word = [&](size_t offset) {
        uint64_t given = 0;
        uint64_t kept = 0;
        std::memcpy(&given, bytes + offset, sizeof(given));
        std::memcpy(&kept, mask + offset, sizeof(kept));
        return given & kept;
      };
      hash = hash * 0x2545f4914f6cdd1d +
             fold(word(0) ^ 0x9e3779b97f4a7c15, word(8) ^ 0xbf58476d1ce4e5b9) +
             fold(word(16) ^ 0x94d049bb133111eb, word(24) ^ 0xd6e8feb86659fd93);
    }
    hashes[i] = hash;
  }
}

TextRoutines RoutinesOn() { return {FindIn, CountOne, CopyOne}; }

char* PackOn(std::string_view* texts, size_t count, char* out) {
  // The last few have no later ones to overwrite what a quick copy spills.
  size_t quick = count;
  for (size_t tail = 0; quick > 0 && tail < kTextSlack;) tail += texts[--quick].size();
  // They may lie anywhere, as after a shuffle.
  constexpr size_t kAhead = 48;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view ahead = texts[std::min(i + kAhead, count - 1)];
    __builtin_prefetch(ahead.data());
    __builtin_prefetch(ahead.data() + ahead.size());
    const std::string_view text = texts[i];
    i < quick ? CopyOne(text, out) : static_cast<void>(std::ranges::copy(text, out));
    texts[i] = {out, text.size()};
    out += text.size();
  }
  return out;
}

}  // namespace
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(RoutinesOn);
HWY_EXPORT(FindEachOn);
HWY_EXPORT(CountEachOn);
HWY_EXPORT(ChangeCasesOn);
HWY_EXPORT(PackOn);
HWY_EXPORT(HashOn);

TextRoutines RoutinesOfCurrentTarget() { return HWY_DYNAMIC_DISPATCH(RoutinesOn)(); }

void HashTexts(std::span<const std::string_view> texts, uint64_t* hashes) {
  HWY_DYNAMIC_DISPATCH(HashOn)(texts.data(), texts.size(), hashes);
}

void FindInEach(std::span<const std::string_view> texts, std::string_view sought, int64_t* places) {
  HWY_DYNAMIC_DISPATCH(FindEachOn)(texts.data(), texts.size(), sought, places);
}

void CountInEach(std::span<const std::string_view> texts, int64_t* counts) {
  HWY_DYNAMIC_DISPATCH(CountEachOn)(texts.data(), texts.size(), counts);
}

char* ChangeCases(std::span<std::string_view> texts, char first, char* out, bool* beyond_ascii) {
  return HWY_DYNAMIC_DISPATCH(ChangeCasesOn)(texts.data(), texts.size(), first, out, beyond_ascii);
}

char* PackTexts(std::span<std::string_view> texts, char* out) {
  return HWY_DYNAMIC_DISPATCH(PackOn)(texts.data(), texts.size(), out);
}

}  // namespace circa
#endif
