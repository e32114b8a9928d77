// Characters of UTF-8 text. Malformed bytes are passed over, and never read past the end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "kernels/texts.h"

namespace circa::scalar {

// Of eight bytes, those that ASCII lacks.
inline constexpr uint64_t kHighBits = 0x8080808080808080;

constexpr bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

inline int64_t CountCharacters(std::string_view text) { return ForTexts().count_characters(text); }
// As text.find(sought).
inline size_t FindBytes(std::string_view text, std::string_view sought) {
  return ForTexts().find(text, sought);
}

// The bytes of the first or last `count` characters, or of all if there are fewer.
inline size_t FrontBytes(std::string_view text, int64_t count) {
  if (count >= std::ssize(text)) return text.size();
  size_t size = 0;
  for (uint64_t word = 0; count > 1 && size + sizeof(word) <= text.size();) {
    std::memcpy(&word, &text[size], sizeof(word));
    if ((word & kHighBits) != 0) break;
    const int64_t taken = count < 8 ? count : 8;
    size += taken;
    count -= taken;
  }
  for (; count > 0 && size < text.size(); --count) {
    for (++size; size < text.size() && IsContinuation(text[size]);) ++size;
  }
  return size;
}
inline size_t BackBytes(std::string_view text, int64_t count) {
  size_t start = text.size();
  for (; count > 0 && start > 0; --count) {
    for (--start; start > 0 && IsContinuation(text[start]);) --start;
  }
  return text.size() - start;
}

// Removes the first character and returns it.
inline std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view first = text.substr(0, FrontBytes(text, 1));
  text.remove_prefix(first.size());
  return first;
}

bool IsAscii(std::string_view text);
// Of the first character; -1 if there is none.
int64_t CodePoint(std::string_view text);
// Returns false if there is no such character.
bool AppendCharacter(std::string& out, int64_t code_point);
bool IsSpaceSeparator(std::string_view character);

// Changes the case of the letters beyond ASCII. False, and appends nothing, if none changes.
bool AppendInOtherCase(std::string& out, std::string_view text, bool to_upper);
// Always returns true, as functions that build texts do when they succeed.
// Keeps marks with their letters.
bool AppendReversed(std::string& out, std::string_view text);

}  // namespace circa::scalar
