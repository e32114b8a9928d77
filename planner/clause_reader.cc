#include "planner/clause_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace circa {

bool ClauseReader::Take(std::initializer_list<std::string_view> words) {
  if (!Peek().IsAnyOf(words)) return false;
  ++position_;
  return true;
}

void ClauseReader::Expected(std::string_view what) const {
  source_.Fail(Peek().offset, fmt::format("expected {}, but found {}", what, Peek().Cited()));
}

void ClauseReader::Once(std::string_view part, size_t offset) {
  if (std::ranges::find(seen_, part) != seen_.end()) {
    source_.Fail(offset, fmt::format("{} is given twice", part));
  }
  seen_.push_back(part);
}

ClauseReader::Amount ClauseReader::ReadAmount(std::string_view clause, std::string_view example) {
  const Token& token = Peek();
  if (token.Is("-")) source_.Fail(token.offset, fmt::format("{} cannot be negative", clause));
  if (token.kind == TokenKind::kParameter) {
    source_.Refuse(token.offset, "a parameter in a budget", "Write the number itself");
  }
  if (token.kind != TokenKind::kNumber) {
    Expected(fmt::format("a number, as in {} {}", clause, example));
  }
  ++position_;
  const bool is_percentage = Take({"%", "percent"});
  // The extra digits make 99.9% the same double as 0.999.
  long double number = 0;
  const auto parsed =
      std::from_chars(token.word.data(), token.word.data() + token.word.size(), number);
  const auto value = static_cast<double>(is_percentage ? number / 100 : number);
  if (parsed.ec != std::errc() || !std::isfinite(value)) {
    source_.Fail(token.offset, fmt::format("the number {} is out of range", token.Cited()));
  }
  return {value, is_percentage, token.offset};
}

ClauseReader::Amount ClauseReader::ReadRowsOrShare(std::string_view clause,
                                                   std::string_view example) {
  Amount amount = ReadAmount(clause, example);
  if (amount.is_percentage ? amount.value > 1 : amount.value != std::floor(amount.value)) {
    source_.Fail(amount.offset,
                 fmt::format("{} takes a whole number, or a percentage up to 100%", clause));
  }
  amount.value = std::min(amount.value, 0x1p63);
  return amount;
}

}  // namespace circa
