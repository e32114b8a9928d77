// Comparisons of short texts, for which a call of memcmp takes longer than the work.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace circa {

template <typename Word>
Word LoadWord(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// Whether `size` bytes are equal.
inline bool SameBytes(const char* a, const char* b, size_t size) {
  const auto differences = [&]<typename Word>(Word /*zero*/, size_t at) {
    return LoadWord<Word>(a + at) ^ LoadWord<Word>(b + at);
  };
  if (size > 32) return std::memcmp(a, b, size) == 0;
  if (size >= 8) {
    const auto word = [&](size_t at) { return differences(uint64_t{}, std::min(at, size - 8)); };
    return (word(0) | word(8) | word(16) | word(24)) == 0;
  }
  if (size >= 4) return (differences(uint32_t{}, 0) | differences(uint32_t{}, size - 4)) == 0;
  return size == 0 ||
         ((a[0] ^ b[0]) | (a[size / 2] ^ b[size / 2]) | (a[size - 1] ^ b[size - 1])) == 0;
}

inline bool SameText(std::string_view a, std::string_view b) {
  return a.size() == b.size() && SameBytes(a.data(), b.data(), a.size());
}

inline bool TextLess(std::string_view a, std::string_view b) {
  const size_t shared = std::min({a.size(), b.size(), size_t{24}});
  for (size_t at = 0; at + 8 <= shared; at += 8) {
    const auto left = LoadWord<uint64_t>(a.data() + at);
    const auto right = LoadWord<uint64_t>(b.data() + at);
    if (left != right) return __builtin_bswap64(left) < __builtin_bswap64(right);
  }
  return a < b;
}

}  // namespace circa
