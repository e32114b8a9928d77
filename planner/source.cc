#include "planner/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <numeric>
#include <optional>
#include <vector>

#include "base/refusal.h"
#include "base/types.h"
#include "planner/limits.h"
#include "planner/over_limit.h"

namespace circa {
namespace {

constexpr size_t kLongestCitation = 80;

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string WithPosition(std::string_view text, size_t offset, std::string_view message) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, StartsCharacter) + 1, message);
}

// The kind of the Refusal that is being handled, if `message` is that very object's text.
std::optional<Refusal::Kind> KindBehind(std::string_view message) try {
  if (const std::exception_ptr handled = std::current_exception()) std::rethrow_exception(handled);
  return std::nullopt;
} catch (const Refusal& refusal) {
  return refusal.what() == message.data() ? std::optional(refusal.kind()) : std::nullopt;
} catch (...) {
  return std::nullopt;
}

}  // namespace

// A Refusal that only gets its position here, as from At, stays one.
void Source::Fail(size_t offset, std::string_view message) const {
  const std::string placed = WithPosition(text_, offset, message);
  if (const auto kind = KindBehind(message)) throw Refusal(*kind, placed);
  throw Error(placed);
}

void Source::Refuse(size_t offset, std::string_view feature, std::string_view way_out) const {
  throw MissingFeature(WithPosition(
      text_, offset,
      fmt::format("{} is not supported{}{}", feature, way_out.empty() ? "" : ". ", way_out)));
}

void FailOverLimit(const Source& source, size_t offset, std::string_view message) {
  throw Refusal(Refusal::Kind::kOverLimit, WithPosition(source.text(), offset, message));
}

void Source::FailTooDeep(size_t offset) const {
  FailOverLimit(*this, offset,
                fmt::format("the expression nests more than {} levels deep. Put parts of a long "
                            "chain of operators in brackets",
                            kMaxDepth));
}

void Source::FailTooManyTerms(size_t offset) const {
  FailOverLimit(
      *this, offset,
      fmt::format(
          "the statement is too large: it has more than {} terms once its aliases and repeated "
          "operands are written out",
          kMaxTerms));
}

void Source::FailTooManyTables(size_t offset) const {
  FailOverLimit(*this, offset,
                fmt::format("the statement is too large: it has more than {} tables or SELECTs, "
                            "with those of WITH counted at each use. Load a part as a table first",
                            kMaxTables));
}

std::string Cite(std::string_view text) {
  size_t length = std::min(text.size(), kLongestCitation);
  while (length < text.size() && !StartsCharacter(text[length])) ++length;
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' '; }, ' ');
  return fmt::format("\"{}{}\"", shown, length < text.size() ? "..." : "");
}

std::string Suggestion(std::string_view name, std::span<const std::string_view> candidates) {
  const std::string folded = FoldCase(name.substr(0, kLongestCitation));
  size_t best_distance = std::clamp<size_t>(folded.size() / 3, 1, 3) + 1;
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    const size_t distance = EditDistance(folded, FoldCase(candidate.substr(0, kLongestCitation)));
    if (distance < best_distance && distance < folded.size()) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best.empty() ? "" : fmt::format(". Did you mean {}?", Cite(best));
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted += quote;
}

}  // namespace circa
