// Errors that point into the text of a statement.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "circa/error.h"

namespace circa {

// A view of the text as the user wrote it. Offsets count bytes.
class Source {
 public:
  explicit Source(std::string_view text) : text_(text) {}

  std::string_view text() const { return text_; }

  // Throws Error as "line 1, column 8: message". Columns count characters.
  [[noreturn]] void Fail(size_t offset, std::string_view message) const;
  // Fails for valid SQL that Circa does not run.
  [[noreturn]] void Refuse(size_t offset, std::string_view feature,
                           std::string_view way_out = {}) const;
  [[noreturn]] void FailTooDeep(size_t offset) const;
  [[noreturn]] void FailTooManyTerms(size_t offset) const;
  [[noreturn]] void FailTooManyTables(size_t offset) const;

  // Returns work(), and gives a position to an Error that it throws without one.
  template <typename Work>
  auto At(size_t offset, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      Fail(offset, error.what());
    }
  }

 private:
  std::string_view text_;
};

// The user's text for a message: in double quotes, on one line, and cut short if it is long.
std::string Cite(std::string_view text);

// `. Did you mean "price"?` for the candidate that `name` most likely misspells, or else nothing.
std::string Suggestion(std::string_view name, std::span<const std::string_view> candidates);

// `text` between two `quote`s, with those inside it doubled.
std::string Quote(std::string_view text, char quote);

inline bool StartsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

}  // namespace circa
