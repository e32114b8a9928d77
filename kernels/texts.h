// Work on short texts, mostly without a branch on their length. It may load the bytes that follow a
// text in its page, and ignores them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace circa {

// ChangeCases and `copy` may overwrite this many bytes after their output.
inline constexpr size_t kTextSlack = 64;

// These run once for each text, which is too often to look up the target each time.
struct TextRoutines {
  // As text.find(sought).
  size_t (*find)(std::string_view text, std::string_view sought);
  // The bytes that do not continue a UTF-8 character.
  int64_t (*count_characters)(std::string_view text);
  void (*copy)(std::string_view text, char* out);
};

TextRoutines RoutinesOfCurrentTarget();

// ForceTarget keeps them current.
inline TextRoutines& ForTexts() {
  static TextRoutines routines = RoutinesOfCurrentTarget();
  return routines;
}

// As `find` and `count_characters`, for each text. A place is -1 where there is none.
void FindInEach(std::span<const std::string_view> texts, std::string_view sought, int64_t* places);
void CountInEach(std::span<const std::string_view> texts, int64_t* counts);
// As PackTexts, with the 26 letters from `first` on in their other case. It flags those that are
// not all ASCII.
char* ChangeCases(std::span<std::string_view> texts, char first, char* out, bool* beyond_ascii);

// Copies the texts back to back, and points them at their copies. Returns the end of the last.
char* PackTexts(std::span<std::string_view> texts, char* out);

}  // namespace circa
