#include "expression/format_list.h"

#include <string_view>

#include "expression/evaluate.h"

namespace circa {
namespace {

bool NeedsQuotes(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  return text.empty() || SameName(text, "null") ||
         kSpaces.find(text.front()) != std::string_view::npos ||
         kSpaces.find(text.back()) != std::string_view::npos ||
         text.find_first_of(R"("'(),:=[\]{})") != std::string_view::npos;
}

}  // namespace

std::string FormatList(const Vector& values, const TimeZone& zone) {
  std::string list = "[";
  for (size_t row = 0; row < values.size; ++row) {
    if (row > 0) list += ", ";
    if (values.IsNull(row)) {
      list += "NULL";
      continue;
    }
    const std::string text = FormatValue(values.At(row), zone);
    const std::string_view quote = NeedsQuotes(text) ? "'" : "";
    list += quote;
    for (const char letter : text) {
      if (letter == '\'' || letter == '\\') list += '\\';
      list += letter;
    }
    list += quote;
  }
  return list + "]";
}

}  // namespace circa
