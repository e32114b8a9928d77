#include "planner/translation.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "planner/limits.h"
#include "planner/over_limit.h"
#include "planner/unnamed_subqueries.h"

namespace circa {
namespace {

bool EndsList(const Token& token) {
  return token.kind == TokenKind::kEnd ||
         token.IsAnyOf({")", "from", "where", "group", "having", "window", "order", "limit",
                        "offset", "fetch"});
}

// The index after the operand that starts at `index`: one token, or a pair of brackets.
size_t SkipOperand(const Tokens& tokens, size_t index) {
  int brackets = 0;
  do {
    brackets += tokens[index].Is("(") - tokens[index].Is(")");
    ++index;
  } while (brackets > 0 && index < tokens.size());
  return index;
}

// The number in `text`, or -1.
int WholeNumber(std::string_view text) {
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

Translation::Translation(const Source& source, const Tokens& tokens)
    : source_(source), tokens_(tokens) {
  starts_.reserve(tokens.size() + 1);
  const std::vector<size_t> unnamed = FindUnnamedSubqueries(tokens);
  for (size_t i = 0; i < tokens.size(); ++i) {
    starts_.push_back(text_.size());
    Translate(i);
    if (std::ranges::binary_search(unnamed, i)) text_ += Quote(kNoAlias, '"');
    text_ += ' ';
  }
  starts_.push_back(text_.size());
}

void Translation::Translate(size_t index) {
  const Token& token = tokens_[index];
  const Token& before = tokens_[index - 1];
  const Token& next = tokens_[index + 1];
  if (!units_.empty() && units_.back() == index) {
    units_.pop_back();
    text_ += ')';
  } else if (before.Is("(") && tokens_[index - 2].Is("extract") &&
             (token.kind == TokenKind::kWord || token.kind == TokenKind::kName)) {
    const TimeUnit* unit = FindTimeUnit(token.word);
    text_ += Quote(unit != nullptr ? unit->part : token.Name(), '\'');
  } else if (token.kind == TokenKind::kName) {
    AppendName(index);
  } else if (token.kind == TokenKind::kWord) {
    TranslateWord(index);
  } else if (token.kind == TokenKind::kParameter) {
    TranslateParameter(token);
  } else if (token.kind == TokenKind::kString) {
    text_ += token.text;
  } else if (token.kind == TokenKind::kNumber && next.kind == TokenKind::kWord &&
             next.offset == token.offset + token.text.size()) {
    source_.Fail(token.offset, fmt::format("{} is neither a number nor a name",
                                           Cite(fmt::format("{}{}", token.text, next.text))));
  } else if (token.IsAnyOf({"==", "//"})) {
    text_ += token.word[0];
  } else if (token.Is("**")) {
    text_ += '^';
  } else if (token.Is("(") && before.Is("filter") && tokens_[index - 2].Is(")") &&
             !next.Is("where")) {
    text_ += "(where";
  } else if (!token.Is(",") || !EndsList(next)) {
    text_ += token.word;
  }
}

void Translation::TranslateWord(size_t index) {
  const Token& token = tokens_[index];
  const Token& next = tokens_[index + 1];
  if (token.Is("interval") && TranslateInterval(index)) return;
  const bool is_all_columns = token.Is("all") && tokens_[index - 1].Is("by") &&
                              (EndsList(next) || next.IsAnyOf({"asc", "desc", "nulls"}));
  const bool is_keyword_in_both =
      token.keyword != Keyword::kNone && token.postgres_keyword != Keyword::kNone &&
      (token.keyword == Keyword::kReserved || token.postgres_keyword != Keyword::kReserved);
  if (token.Is("try_cast") && next.Is("(")) {
    text_ += "cast";
  } else if (token.IsAnyOf({"semi", "anti"}) && next.Is("join")) {
    text_ += "left";
  } else if (token.Is("not") && next.Is("null") && tokens_.EndsOperand(index - 1)) {
    text_ += "is not";
  } else if (is_keyword_in_both && !is_all_columns) {
    text_ += token.word;
  } else {
    AppendName(index);
  }
}

void Translation::TranslateParameter(const Token& token) {
  if (parameter_style_ != '\0' && parameter_style_ != token.text[0]) {
    source_.Fail(token.offset, "a statement takes either ? or $1, $2, ... as parameters, not both");
  }
  parameter_style_ = token.text[0];
  const int number = token.text == "?" ? parameter_count_ + 1 : WholeNumber(token.text.substr(1));
  if (number < 1 || number > kMaxParameters) {
    FailOverLimit(source_, token.offset,
                  fmt::format("parameters go from $1 to ${}", kMaxParameters));
  }
  parameter_count_ = std::max(parameter_count_, number);
  text_ += '$' + std::to_string(number);
}

bool Translation::TranslateInterval(size_t index) {
  const Token& count = tokens_[index + 1];
  if (!count.Is("(") && count.kind != TokenKind::kNumber && count.kind != TokenKind::kString &&
      count.kind != TokenKind::kParameter) {
    return false;
  }
  const size_t unit = SkipOperand(tokens_, index + 1);
  if (FindTimeUnit(tokens_[unit].word) == nullptr) return false;
  AppendName(unit);
  text_ += '(';
  units_.push_back(unit);
  return true;
}

void Translation::AppendName(size_t index) {
  text_ += '"';
  text_ += std::to_string(index);
  text_ += '"';
}

size_t Translation::IndexAt(int location) const {
  const auto after = std::ranges::upper_bound(starts_, static_cast<size_t>(std::max(location, 0)));
  return after - starts_.begin() - 1;
}

const Token& Translation::TokenOf(const char* parsed) const { return tokens_[WholeNumber(parsed)]; }

std::string Translation::NameOf(const char* parsed) const {
  const Token& token = TokenOf(parsed);
  return token.kind == TokenKind::kEnd ? parsed : token.Name();
}

void Translation::Fail(const PgQueryError& error) const {
  // The parser counts characters, from 1.
  size_t location = 0;
  for (int seen = 0; location < text_.size(); ++location) {
    if (StartsCharacter(text_[location]) && ++seen >= error.cursorpos) break;
  }
  const size_t index = IndexAt(static_cast<int>(location));
  const Token& token = tokens_[index];
  const Token& before = tokens_[index - 1];
  const std::string_view message = WithoutCitation(error.message);
  if (message != "syntax error") source_.Fail(token.offset, message);

  if (token.kind == TokenKind::kString && before.Is("from")) {
    source_.Refuse(token.offset, "a file name in FROM", "Load the file as a table first");
  }
  if (token.Is("percent") || (before.Is("%") && tokens_[index - 3].Is("limit"))) {
    source_.Refuse(before.offset, "LIMIT with a percentage");
  }
  if (token.Is("within") || before.Is("confidence")) {
    int brackets = 0;
    for (size_t i = 0; i < index; ++i) brackets += tokens_[i].Is("(") - tokens_[i].Is(")");
    if (brackets > 0) {
      source_.Fail(token.offset, "a subquery takes no budget. Put it at the end of the statement");
    }
  }
  // A misspelt keyword may have passed as an alias, so that the next token is the wrong one.
  constexpr std::string_view kClauses[] = {"FROM",  "WHERE", "GROUP",  "HAVING",    "ORDER",
                                           "LIMIT", "ERROR", "WITHIN", "CONFIDENCE"};
  std::string advice;
  for (const Token* word : {&token, &before}) {
    if (advice.empty() && word->kind == TokenKind::kWord && word->keyword == Keyword::kNone) {
      advice = Suggestion(word->text, kClauses);
    }
  }
  source_.Fail(token.offset, fmt::format("syntax error at {}{}", token.Cited(), advice));
}

}  // namespace circa
