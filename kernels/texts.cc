#include "kernels/texts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

using Chars = hn::CappedTag<int8_t, 64>;
constexpr size_t kChars = hn::MaxLanes(Chars());
// Whether loads and stores can leave out single bytes.
constexpr bool kHasMasks = HWY_ARCH_X86 && kChars == 64;

// The lanes beyond `count` are 0.
HWY_INLINE hn::Vec<Chars> LoadUpTo(const char* text, size_t count) {
  const Chars d;
  const auto* bytes = reinterpret_cast<const int8_t*>(text);
  if (kHasMasks) return hn::MaskedLoad(hn::FirstN(d, std::min(count, kChars)), d, bytes);
  if (count >= kChars) return hn::LoadU(d, bytes);
  std::array<int8_t, kChars> padded{};
  std::memcpy(padded.data(), bytes, count);
  return hn::LoadU(d, padded.data());
}

HWY_INLINE void StoreUpTo(hn::Vec<Chars> bytes, size_t count, char* out) {
  const Chars d;
  if (kHasMasks) {
    return hn::BlendedStore(bytes, hn::FirstN(d, std::min(count, kChars)), d,
                            reinterpret_cast<int8_t*>(out));
  }
  std::array<int8_t, kChars> padded;
  hn::StoreU(bytes, d, padded.data());
  std::memcpy(out, padded.data(), std::min(count, kChars));
}

// A place is compared in full only if three of its bytes match.
size_t FindIn(std::string_view text, std::string_view sought) {
  const Chars d;
  const size_t size = sought.size();
  if (size == 1) return text.find(sought[0]);
  if (!kHasMasks || size == 0 || size > text.size()) return text.find(sought);
  const size_t places = text.size() - size + 1;
  for (size_t first = 0; first < places; first += kChars) {
    const size_t count = std::min(places - first, kChars);
    auto likely = hn::FirstN(d, count);
    for (const size_t i : {size_t{0}, size / 2, size - 1}) {
      const auto wanted = hn::Set(d, static_cast<int8_t>(sought[i]));
      likely = hn::And(likely, hn::Eq(LoadUpTo(&text[first + i], count), wanted));
    }
    uint64_t hits = 0;
    hn::StoreMaskBits(d, likely, reinterpret_cast<uint8_t*>(&hits));
    for (; hits != 0; hits &= hits - 1) {
      const size_t start = first + std::countr_zero(hits);
      if (size <= 3 || std::memcmp(&text[start], sought.data(), size) == 0) return start;
    }
  }
  return std::string_view::npos;
}

int64_t CountIn(std::string_view text) {
  const Chars d;
  size_t count = text.size();
  for (size_t at = 0; at < text.size(); at += kChars)
    count -= hn::CountTrue(d, hn::Lt(LoadUpTo(&text[at], text.size() - at), hn::Set(d, -64)));
  return static_cast<int64_t>(count);
}

bool ChangeCaseOf(std::string_view text, char first, char* out) {
  const Chars d;
  const auto before = hn::Set(d, static_cast<int8_t>(first - 1));
  const auto after = hn::Set(d, static_cast<int8_t>(first + 26));
  auto bits = hn::Zero(d);
  for (size_t at = 0; at < text.size(); at += kChars) {
    const auto bytes = LoadUpTo(&text[at], text.size() - at);
    const auto letters = hn::And(hn::Gt(bytes, before), hn::Lt(bytes, after));
    StoreUpTo(hn::Xor(bytes, hn::IfThenElseZero(letters, hn::Set(d, 0x20))), text.size() - at,
              out + at);
    bits = hn::Or(bits, bytes);
  }
  return hn::AllFalse(d, hn::Lt(bits, hn::Zero(d)));
}

HWY_INLINE void CopyOne(std::string_view text, char* out) {
  if (kHasMasks && text.size() <= 4 * kChars) {
    for (size_t at = 0; at < text.size(); at += kChars)
      StoreUpTo(LoadUpTo(&text[at], text.size() - at), text.size() - at, out + at);
  } else {
    std::ranges::copy(text, out);
  }
}

// Takes 32 bytes at a time, padded with zeros.
void HashOn(const std::string_view* texts, size_t count, uint64_t* hashes) {
  const auto fold = [](uint64_t a, uint64_t b) {
    const UInt128 product = UInt128{a} * b;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = texts[i];
    uint64_t hash = text.size();
    for (size_t at = 0; at < text.size(); at += 32) {
      const size_t size = std::min<size_t>(text.size() - at, 32);
      std::array<uint64_t, 4> words{};
      if constexpr (kHasMasks) {
        const hn::CappedTag<int8_t, 32> d;
        const auto* bytes = reinterpret_cast<const int8_t*>(&text[at]);
        hn::StoreU(hn::MaskedLoad(hn::FirstN(d, size), d, bytes), d,
                   reinterpret_cast<int8_t*>(words.data()));
      } else {
        std::memcpy(words.data(), &text[at], size);
      }
      hash = hash * 0x2545f4914f6cdd1d +
             fold(words[0] ^ 0x9e3779b97f4a7c15, words[1] ^ 0xbf58476d1ce4e5b9) +
             fold(words[2] ^ 0x94d049bb133111eb, words[3] ^ 0xd6e8feb86659fd93);
    }
    hashes[i] = hash;
  }
}

TextRoutines RoutinesOn() { return {FindIn, CountIn, ChangeCaseOf, CopyOne}; }

char* PackOn(std::string_view* texts, size_t count, char* out) {
  // They may lie anywhere, as after a shuffle.
  constexpr size_t kAhead = 48;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view ahead = texts[std::min(i + kAhead, count - 1)];
    __builtin_prefetch(ahead.data());
    __builtin_prefetch(ahead.data() + ahead.size());
    const std::string_view text = texts[i];
    CopyOne(text, out);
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
HWY_EXPORT(PackOn);
HWY_EXPORT(HashOn);

TextRoutines RoutinesOfCurrentTarget() { return HWY_DYNAMIC_DISPATCH(RoutinesOn)(); }

void HashTexts(std::span<const std::string_view> texts, uint64_t* hashes) {
  HWY_DYNAMIC_DISPATCH(HashOn)(texts.data(), texts.size(), hashes);
}

char* PackTexts(std::span<std::string_view> texts, char* out) {
  return HWY_DYNAMIC_DISPATCH(PackOn)(texts.data(), texts.size(), out);
}

}  // namespace circa
#endif
