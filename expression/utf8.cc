#include "expression/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/text_order.h"

namespace circa::scalar {

bool IsAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  return bits < 0x80;
}

int64_t CodePoint(std::string_view text) {
  int32_t code_point = -1;
  utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                   static_cast<utf8proc_ssize_t>(text.size()), &code_point);
  return code_point;
}

bool AppendCharacter(std::string& out, int64_t code_point) {
  const auto narrow = static_cast<int32_t>(code_point);
  if (!utf8proc_codepoint_valid(narrow)) return false;
  std::array<uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(narrow, bytes.data()));
  return true;
}

bool IsSpaceSeparator(std::string_view character) {
  if (character.size() == 1) return character[0] == ' ';
  return utf8proc_category(static_cast<int32_t>(CodePoint(character))) == UTF8PROC_CATEGORY_ZS;
}

bool AppendInOtherCase(std::string& out, std::string_view text, bool to_upper) {
  const char* kept = text.data();
  const char* const end = kept + text.size();
  bool changes = false;
  for (const char* next = kept;;) {
    while (end - next >= 8 && (LoadWord<uint64_t>(next) & kHighBits) == 0) next += 8;
    next = std::find_if(next, end, [](char byte) { return (byte & 0x80) != 0; });
    if (next == end) break;
    std::string_view rest(next, end);
    const auto given = static_cast<int32_t>(CodePoint(TakeCharacter(rest)));
    const int32_t other =
        given < 0 ? given : (to_upper ? utf8proc_toupper : utf8proc_tolower)(given);
    if (other != given) {
      changes = AppendCharacter(out.append(kept, next), other);
      kept = rest.data();
    }
    next = rest.data();
  }
  if (changes) out.append(kept, end);
  return changes;
}

bool AppendReversed(std::string& out, std::string_view text) {
  if (IsAscii(text)) {
    out.append(text.rbegin(), text.rend());
    return true;
  }
  out += text;
  auto place = out.end();
  int32_t state = 0;
  const auto first = [](std::string_view rest) { return static_cast<int32_t>(CodePoint(rest)); };
  for (const char* cluster = text.data(); !text.empty();) {
    const int32_t last = first(TakeCharacter(text));
    if (text.empty() || utf8proc_grapheme_break_stateful(last, first(text), &state)) {
      place = std::copy_backward(cluster, text.data(), place);
      cluster = text.data();
    }
  }
  return true;
}

}  // namespace circa::scalar
