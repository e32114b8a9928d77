#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/types.h"

namespace circa::scalar {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// Takes pieces from the front of a text.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool AtEnd() const { return rest_.empty(); }
  char Peek() const { return AtEnd() ? '\0' : rest_[0]; }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  // Ignores case.
  bool TakeWord(std::string_view word) {
    if (!SameName(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  template <typename Predicate>
  std::string_view TakeWhile(Predicate predicate, size_t most = std::string_view::npos) {
    size_t size = 0;
    while (size < rest_.size() && size < most && predicate(rest_[size])) ++size;
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  // Returns whether there were any.
  bool SkipSpaces() { return !TakeWhile(IsSpace).empty(); }
  // Whether only spaces are left.
  bool Finish() {
    SkipSpaces();
    return AtEnd();
  }

  // From one to `most` digits, at most 18.
  std::optional<int64_t> TakeNumber(size_t most) {
    const std::string_view digits = TakeWhile(IsDigit, most);
    int64_t number = 0;
    for (const char digit : digits) number = number * 10 + (digit - '0');
    return digits.empty() ? std::nullopt : std::optional(number);
  }
  // The digits after a point, in units of 10^-scale. Further digits are dropped.
  int64_t TakeFraction(size_t scale) {
    const std::string_view digits = TakeWhile(IsDigit);
    int64_t units = 0;
    for (size_t i = 0; i < scale; ++i)
      units = units * 10 + (i < digits.size() ? digits[i] - '0' : 0);
    return units;
  }
  // An offset from UTC, as +hh, +hhmm or +hh:mm[:ss], in seconds. Takes nothing if there is none.
  std::optional<int64_t> TakeOffset() {
    Scanner ahead = *this;
    const bool is_west = ahead.Take('-');
    if (!is_west && !ahead.Take('+')) return std::nullopt;
    int64_t seconds = 0;
    for (int64_t unit = 3600; unit > 0; unit /= 60) {
      const bool required = unit == 3600 || ahead.Take(':');
      const std::string_view digits = ahead.TakeWhile(IsDigit, 2);
      if (digits.empty() && !required) break;
      if (digits.size() != 2) return std::nullopt;
      seconds += ((digits[0] - '0') * 10 + digits[1] - '0') * unit;
    }
    *this = ahead;
    return is_west ? -seconds : seconds;
  }
  std::string_view TakeZoneName() {
    return TakeWhile([](char c) {
      return IsLetter(c) || IsDigit(c) || c == '/' || c == '_' || c == '+' || c == '-';
    });
  }

 private:
  std::string_view rest_;
};

}  // namespace circa::scalar
