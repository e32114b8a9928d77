// Work on short texts, mostly without a branch on their length. It may load the bytes that follow a
// text in its page, and ignores them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace circa {

// `change_case` and `copy` may overwrite this many bytes after their output.
inline constexpr size_t kTextSlack = 64;

// These run once for each text, which is too often to look up the target each time.
struct TextRoutines {
  // As text.find(sought).
  size_t (*find)(std::string_view text, std::string_view sought);
  // The bytes that do not continue a UTF-8 character.
  int64_t (*count_characters)(std::string_view text);
  // Copies the text, with the 26 letters from `first` on in their other case. Returns whether all
  // of it is ASCII.
  bool (*change_case)(std::string_view text, char first, char* out);
  void (*copy)(std::string_view text, char* out);
};

TextRoutines RoutinesOfCurrentTarget();

// ForceTarget keeps them current.
inline TextRoutines& ForTexts() {
  static TextRoutines routines = RoutinesOfCurrentTarget();
  return routines;
}

// Copies the texts back to back, and points them at their copies. Returns the end of the last.
char* PackTexts(std::span<std::string_view> texts, char* out);

}  // namespace circa
