#include "planner/budget_clauses.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

namespace circa {
namespace {

bool IsAmount(const Token& token) {
  return token.kind == TokenKind::kNumber || token.kind == TokenKind::kParameter || token.Is("-");
}

bool IsRelation(const Token& token) { return token.IsAnyOf({"<=", "<", ">=", ">", "="}); }

// Whether a clause starts at `index`, given that an operand ends before it. The only other reading
// of the word is then an alias, which none of these tokens could follow.
bool StartsClause(const Tokens& tokens, size_t index) {
  const Token& token = tokens[index];
  const Token& next = tokens[index + 1];
  if (token.kind != TokenKind::kWord) return false;
  if (token.IsAnyOf({"error", "energy"}) && next.Is("within")) return true;
  if (token.IsAnyOf({"error", "energy", "confidence", "interval", "within"})) {
    return IsAmount(next) || IsRelation(next);
  }
  if (token.IsAnyOf({"at", "with"})) return next.Is("confidence");
  if (token.Is("rows")) return next.Is("within");
  if (token.Is("groups")) return next.Is("above");
  return token.Is("method") && next.kind == TokenKind::kWord && next.keyword == Keyword::kNone &&
         !next.Is("confidence");
}

struct Amount {
  double value = 0;  // a share if it was written as a percentage
  bool is_percentage = false;
  size_t offset = 0;
};

class BudgetReader {
 public:
  BudgetReader(const Source& source, const Tokens& tokens, size_t start)
      : source_(source), tokens_(tokens), position_(start) {}

  Budget Read() {
    ReadClause();
    while (Peek().kind != TokenKind::kEnd) {
      Take({"and", ","});
      ReadClause();
    }
    return budget_;
  }

 private:
  const Token& Peek() const { return tokens_[position_]; }

  bool Take(std::initializer_list<std::string_view> words) {
    if (!Peek().IsAnyOf(words)) return false;
    ++position_;
    return true;
  }

  [[noreturn]] void Expected(std::string_view what) const {
    source_.Fail(Peek().offset, fmt::format("expected {}, but found {}", what, Peek().Cited()));
  }

  void Once(std::string_view part, size_t offset) {
    if (std::ranges::find(seen_, part) != seen_.end()) {
      source_.Fail(offset, fmt::format("{} is given twice", part));
    }
    seen_.push_back(part);
  }

  Amount ReadAmount(std::string_view clause, std::string_view example) {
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

  void ReadClause() {
    const size_t offset = Peek().offset;
    if (Take({"at", "with"}) && !Peek().Is("confidence")) Expected("CONFIDENCE");
    if (Take({"error"})) {
      Once("ERROR WITHIN", offset);
      ReadError();
    } else if (Take({"confidence"})) {
      Once("CONFIDENCE", offset);
      ReadConfidence();
    } else if (Take({"groups"})) {
      Once("GROUPS ABOVE", offset);
      ReadGroups();
    } else {
      source_.Refuse(offset, ReadUnsupportedClause(),
                     "The budget clauses are ERROR WITHIN, CONFIDENCE and GROUPS ABOVE");
    }
  }

  void ReadError() {
    if (!Take({"within", "<=", "<", "="})) Expected("WITHIN, as in ERROR WITHIN 1%");
    ErrorBudget& error = budget_.error.emplace();
    do {
      const Amount amount = ReadAmount("ERROR WITHIN", "1%");
      if (!amount.is_percentage) {
        if (Peek().Is("of")) Expected("% before OF MAX");
        Once("an absolute error", amount.offset);
        error.absolute = amount.value;
      } else if (amount.value > 1) {
        source_.Fail(amount.offset, "ERROR WITHIN takes a percentage from 0% to 100%");
      } else if (Take({"of"})) {
        if (!Take({"max"})) Expected("MAX, as in ERROR WITHIN 1% OF MAX");
        Once("an error OF MAX", amount.offset);
        error.of_max = amount.value;
      } else {
        Once("a relative error", amount.offset);
        error.relative = amount.value;
      }
    } while (Take({"or"}));
  }

  void ReadConfidence() {
    Take({">=", ">", "="});
    const Amount amount = ReadAmount("CONFIDENCE", "95%");
    if (amount.value <= 0 || amount.value > 1) {
      source_.Fail(amount.offset,
                   "CONFIDENCE must be above 0% and at most 100%, as in CONFIDENCE 95%");
    }
    budget_.confidence = amount.value;
  }

  void ReadGroups() {
    if (!Take({"above"})) Expected("ABOVE, as in GROUPS ABOVE 0.1%");
    const Amount amount = ReadAmount("GROUPS ABOVE", "0.1%");
    if (!amount.is_percentage || amount.value >= 1) {
      source_.Fail(amount.offset,
                   "GROUPS ABOVE takes a percentage below 100%, as in GROUPS ABOVE 0.1%");
    }
    budget_.groups_above = amount.value;
  }

  void ReadDuration(std::string_view clause) {
    Take({"="});
    if (ReadAmount(clause, "10 ms").is_percentage) {
      source_.Fail(tokens_[position_ - 1].offset,
                   fmt::format("{} takes a time. For an error, write ERROR WITHIN", clause));
    }
    if (!Take({"us", "ms", "s", "sec", "min"}) && FindTimeUnit(Peek().word) == nullptr) {
      Expected("a unit of time: us, ms or s");
    }
  }

  // Checks the form of a clause that no plan can honour, and returns its name.
  std::string_view ReadUnsupportedClause() {
    if (Take({"within"})) {
      ReadDuration("WITHIN");
      return "a deadline (WITHIN)";
    }
    if (Take({"interval"})) {
      ReadDuration("INTERVAL");
      return "a reporting INTERVAL";
    }
    if (Take({"energy"})) {
      if (!Take({"within", "<="})) Expected("WITHIN, as in ENERGY WITHIN 5 mJ");
      ReadAmount("ENERGY WITHIN", "5 mJ");
      if (!Take({"nj", "uj", "mj", "j", "kj"})) Expected("a unit of energy: nJ, uJ, mJ, J or kJ");
      return "ENERGY WITHIN";
    }
    if (Take({"rows"})) {
      if (!Take({"within"})) Expected("WITHIN, as in ROWS WITHIN 0.1%");
      ReadAmount("ROWS WITHIN", "0.1%");
      return "ROWS WITHIN";
    }
    if (Take({"method"})) {
      if (Peek().kind != TokenKind::kWord) Expected("a name, as in METHOD bootstrap");
      return "METHOD";
    }
    if (Peek().IsAnyOf({"from", "where", "group", "having", "order", "limit", "offset"})) {
      source_.Fail(Peek().offset, fmt::format("{} must come before the budget, which ends the "
                                              "statement",
                                              Peek().Cited()));
    }
    Expected("ERROR WITHIN, CONFIDENCE, GROUPS ABOVE or the end of the statement");
  }

  const Source& source_;
  const Tokens& tokens_;
  size_t position_;
  std::vector<std::string_view> seen_;
  Budget budget_;
};

}  // namespace

std::optional<Budget> SplitOffBudget(const Source& source, Tokens& tokens) {
  int brackets = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    brackets += tokens[i].Is("(") - tokens[i].Is(")");
    if (brackets == 0 && tokens.EndsOperand(i) && StartsClause(tokens, i + 1)) {
      const Budget budget = BudgetReader(source, tokens, i + 1).Read();
      tokens.Truncate(i + 1);
      return budget;
    }
  }
  return std::nullopt;
}

}  // namespace circa
