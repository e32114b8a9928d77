// Characters of UTF-8 text. Malformed bytes are passed over, and never read past the end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace circa::scalar {

constexpr bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

inline int64_t CountCharacters(std::string_view text) {
  int64_t count = 0;
  for (const char byte : text) count += IsContinuation(byte) ? 0 : 1;
  return count;
}

// The bytes of the first or last `count` characters, or of all if there are fewer.
inline size_t FrontBytes(std::string_view text, int64_t count) {
  size_t size = 0;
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

// These always return true, as functions that build texts do when they succeed.
bool AppendLower(std::string& out, std::string_view text);
bool AppendUpper(std::string& out, std::string_view text);
// Keeps marks with their letters.
bool AppendReversed(std::string& out, std::string_view text);

}  // namespace circa::scalar
