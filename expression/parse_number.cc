#include <algorithm>
#include <charconv>
#include <string>

#include "base/bounds.h"
#include "expression/parse.h"
#include "expression/scanner.h"

namespace circa::scalar {
namespace {

constexpr UInt128 kLargestMagnitude = UInt128{1} << 127;

// The text without spaces around it, and without underscores between digits.
std::string_view Cleaned(std::string_view text, std::string& storage) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  if (text.find('_') == std::string_view::npos) return text;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool separates = text[i] == '_' && i > 0 && i + 1 < text.size() && IsDigit(text[i - 1]) &&
                           IsDigit(text[i + 1]);
    if (!separates) storage += text[i];
  }
  return storage;
}

// whole.fraction × 10^exponent
struct Digits {
  bool is_negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;

  int64_t size() const { return static_cast<int64_t>(whole.size() + fraction.size()); }
  int64_t point() const { return static_cast<int64_t>(whole.size()) + exponent; }
  int operator[](int64_t place) const {
    if (place < 0 || place >= size()) return 0;
    const auto at = static_cast<size_t>(place);
    return (at < whole.size() ? whole[at] : fraction[at - whole.size()]) - '0';
  }
};

bool TakeSign(Scanner& scanner) {
  if (scanner.Take('-')) return true;
  scanner.Take('+');
  return false;
}

std::optional<Digits> SplitDigits(std::string_view text) {
  Scanner scanner(text);
  Digits digits{TakeSign(scanner), scanner.TakeWhile(IsDigit)};
  if (scanner.Take('.')) digits.fraction = scanner.TakeWhile(IsDigit);
  if (scanner.Take('e') || scanner.Take('E')) {
    const bool is_negative = TakeSign(scanner);
    const std::optional<int64_t> exponent = scanner.TakeNumber(18);
    if (!exponent) return std::nullopt;
    digits.exponent = is_negative ? -*exponent : *exponent;
  }
  return digits.size() > 0 && scanner.AtEnd() ? std::optional(digits) : std::nullopt;
}

template <typename T>
std::optional<double> ReadReal(std::string_view text) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || text.empty()) return std::nullopt;
  if (error == std::errc()) return value;
  // Too large or too small for the type.
  const std::optional<Digits> digits = SplitDigits(text);
  if (!digits) return std::nullopt;
  int64_t first = 0;
  while (first < digits->size() && (*digits)[first] == 0) ++first;
  const double magnitude = first < digits->point() ? kInfinity : 0.0;
  return digits->is_negative ? -magnitude : magnitude;
}

}  // namespace

std::optional<int64_t> ParseBoolean(std::string_view text) {
  const auto is = [&](std::string_view word) { return SameName(word, text); };
  if (is("true") || is("t") || is("yes") || is("y") || is("1")) return 1;
  if (is("false") || is("f") || is("no") || is("n") || is("0")) return 0;
  return std::nullopt;
}

std::optional<Int128> ParseExact(std::string_view text, Type type) {
  std::string storage;
  text = Cleaned(text, storage);
  Scanner prefix(text);
  const int base = prefix.TakeWord("0x") ? 16 : prefix.TakeWord("0b") ? 2 : 10;
  if (base != 10 && IsInteger(type)) {
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(prefix.rest().data(), end, value, base);
    if (read.ptr != end || read.ec != std::errc()) return std::nullopt;
    return value;
  }
  const std::optional<Digits> digits = SplitDigits(text);
  if (!digits) return std::nullopt;
  const int64_t kept = digits->point() + type.scale;
  UInt128 magnitude = 0;
  for (int64_t place = 0; place < kept && (place < digits->size() || magnitude != 0); ++place) {
    if (magnitude > kLargestMagnitude / 10) return std::nullopt;
    magnitude = magnitude * 10 + (*digits)[place];
  }
  if ((*digits)[kept] >= 5) ++magnitude;
  if (magnitude > kLargestMagnitude - (digits->is_negative ? 0 : 1)) return std::nullopt;
  return static_cast<Int128>(digits->is_negative ? -magnitude : magnitude);
}

std::optional<double> ParseReal(std::string_view text, Type type) {
  std::string storage;
  text = Cleaned(text, storage);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return type.id == TypeId::kFloat ? ReadReal<float>(text) : ReadReal<double>(text);
}

}  // namespace circa::scalar
