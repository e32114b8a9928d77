#include "planner/budget_clauses.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "planner/clause_reader.h"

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
  if (token.Is("minimize")) return next.IsAnyOf({"time", "energy"});
  return token.Is("method") && next.kind == TokenKind::kWord && next.keyword == Keyword::kNone &&
         !StartsClause(tokens, index + 1);
}

struct Unit {
  std::string_view word;
  double size;
};

constexpr Unit kTimeUnits[] = {{"us", 1e-6},
                               {"µs", 1e-6},
                               {"μs", 1e-6},
                               {"microsecond", 1e-6},
                               {"microseconds", 1e-6},
                               {"ms", 1e-3},
                               {"millisecond", 1e-3},
                               {"milliseconds", 1e-3},
                               {"s", 1},
                               {"sec", 1},
                               {"secs", 1},
                               {"second", 1},
                               {"seconds", 1},
                               {"min", 60},
                               {"minute", 60},
                               {"minutes", 60},
                               {"hour", 3600},
                               {"hours", 3600}};
constexpr Unit kEnergyUnits[] = {{"pj", 1e-12},         {"nj", 1e-9}, {"uj", 1e-6},
                                 {"µj", 1e-6},          {"μj", 1e-6}, {"microjoule", 1e-6},
                                 {"microjoules", 1e-6}, {"mj", 1e-3}, {"millijoule", 1e-3},
                                 {"millijoules", 1e-3}, {"j", 1},     {"joule", 1},
                                 {"joules", 1},         {"kj", 1e3}};

class BudgetReader : ClauseReader {
 public:
  using ClauseReader::ClauseReader;

  Budget Read() {
    ReadClause();
    while (Peek().kind != TokenKind::kEnd) {
      Take({"and", ","});
      ReadClause();
    }
    return budget_;
  }

 private:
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
    } else if (Take({"within"})) {
      Once("WITHIN", offset);
      budget_.seconds = ReadDuration("WITHIN");
    } else if (Take({"interval"})) {
      Once("INTERVAL", offset);
      budget_.interval = ReadDuration("INTERVAL");
    } else if (Take({"energy"})) {
      Once("ENERGY WITHIN", offset);
      ReadEnergy();
    } else if (Take({"rows"})) {
      Once("ROWS WITHIN", offset);
      ReadRows();
    } else if (Take({"method"})) {
      Once("METHOD", offset);
      ReadMethod();
    } else if (Take({"minimize"})) {
      Once("MINIMIZE", offset);
      if (Take({"energy"}))
        budget_.objective = Objective::kEnergy;
      else if (!Take({"time"}))
        Expected("TIME or ENERGY");
    } else if (Peek().IsAnyOf(
                   {"from", "where", "group", "having", "window", "order", "limit", "offset"})) {
      source_.Fail(offset, fmt::format("{} must come before the budget, which ends the statement",
                                       Peek().Cited()));
    } else {
      Expected("ERROR WITHIN, CONFIDENCE, another budget clause or the end of the statement");
    }
    if (budget_.method != Method::kDefault && budget_.confidence == 1) {
      source_.Fail(offset, "a METHOD cannot reach CONFIDENCE 100%. Leave out one of the two");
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

  double ReadUnit(std::span<const Unit> units, std::string_view expected) {
    const auto unit = std::ranges::find(units, Peek().word, &Unit::word);
    if (unit == units.end()) Expected(expected);
    ++position_;
    return unit->size;
  }

  double ReadDuration(std::string_view clause) {
    Take({"=", "<=", "<"});
    const Amount amount = ReadAmount(clause, "10 ms");
    if (amount.is_percentage) {
      source_.Fail(tokens_[position_ - 1].offset,
                   fmt::format("{} takes a time. For an error, write ERROR WITHIN", clause));
    }
    return amount.value * ReadUnit(kTimeUnits, "a unit of time: us, ms or s");
  }

  void ReadEnergy() {
    if (!Take({"within", "<=", "<", "="})) Expected("WITHIN, as in ENERGY WITHIN 5 mJ");
    const Amount amount = ReadAmount("ENERGY WITHIN", "5 mJ");
    if (amount.is_percentage) source_.Fail(amount.offset, "ENERGY WITHIN takes joules, as in 5 mJ");
    budget_.joules =
        amount.value * ReadUnit(kEnergyUnits, "a unit of energy: pJ, nJ, uJ, mJ, J or kJ");
  }

  void ReadRows() {
    if (!Take({"within"})) Expected("WITHIN, as in ROWS WITHIN 0.1%");
    const Amount amount = ReadRowsOrShare("ROWS WITHIN", "0.1%");
    if (amount.is_percentage) {
      budget_.row_share = amount.value;
    } else {
      budget_.rows = static_cast<uint64_t>(amount.value);
    }
  }

  void ReadMethod() {
    const auto* name = std::ranges::find(kMethodNames.begin() + 1, kMethodNames.end(), Peek().word);
    if (name == kMethodNames.end()) Expected("normal, wilson, hoeffding, chebyshev or bootstrap");
    ++position_;
    budget_.method = static_cast<Method>(name - kMethodNames.begin());
  }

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
