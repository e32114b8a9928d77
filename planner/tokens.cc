#include "planner/tokens.h"

#include <fmt/core.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>
#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "base/types.h"
#include "planner/limits.h"
#include "planner/unpacked.h"

namespace circa {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// The length of the number at the start of `text`, as in 1_000.5e-3, or 0.
size_t NumberLength(std::string_view text) {
  const auto at = [&](size_t i) { return i < text.size() ? text[i] : '\0'; };
  const auto skip_digits = [&](size_t i) {
    while (IsDigit(at(i))) i += at(i + 1) == '_' && IsDigit(at(i + 2)) ? 2 : 1;
    return i;
  };
  if (!IsDigit(at(at(0) == '.' ? 1 : 0))) return 0;
  size_t end = skip_digits(0);
  if (at(end) == '.') end = skip_digits(end + 1);
  if (at(end) != 'e' && at(end) != 'E') return end;
  const size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
  return IsDigit(at(exponent)) ? skip_digits(exponent) : end;
}

// An ASCII copy of the same length, in which other characters are letters or spaces.
std::string AsciiCopy(const Source& source) {
  constexpr utf8proc_int32_t kZeroWidthSpace = 0x200B;
  constexpr utf8proc_int32_t kByteOrderMark = 0xFEFF;
  std::string copy(source.text());
  for (size_t i = 0; i < copy.size(); ++i) {
    if (copy[i] == '\0') source.Fail(i, "the statement holds a NUL character");
    if (static_cast<unsigned char>(copy[i]) < 0x80) continue;
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&copy[i]),
                         static_cast<utf8proc_ssize_t>(copy.size() - i), &code);
    if (length < 0) source.Fail(i, "the statement is not valid UTF-8");
    const bool is_space = utf8proc_category(code) == UTF8PROC_CATEGORY_ZS ||
                          code == kZeroWidthSpace || code == kByteOrderMark;
    std::fill_n(&copy[i], length, is_space ? ' ' : '_');
  }
  return copy;
}

// The scanner would join ? to a neighbouring operator, and rejects the numbers of 8s and 1_000.
// A comma stands in for each, since it is always a token of its own. That does no harm inside
// quotes or comments: only the limits of the tokens are taken from this copy.
std::string ScannableCopy(const Source& source) {
  std::string copy = AsciiCopy(source);
  for (size_t i = 0; i < copy.size();) {
    if (IsLetter(copy[i]) || copy[i] == '$') {
      while (IsLetter(copy[i]) || IsDigit(copy[i]) || copy[i] == '$') ++i;
    } else if (const size_t length = NumberLength(source.text().substr(i)); length > 0) {
      if (IsLetter(copy[i + length]) || std::count(&copy[i], &copy[i + length], '_') > 0) {
        std::fill_n(&copy[i], length, ' ');
        copy[i] = ',';
      }
      i += length;
    } else {
      if (copy[i] == '?') copy[i] = ',';
      ++i;
    }
  }
  return copy;
}

Token MakeToken(const Source& source, const PgQuery__ScanToken& scanned) {
  const auto offset = static_cast<size_t>(scanned.start);
  Token token = {.offset = offset, .text = source.text().substr(offset, scanned.end - offset)};
  if (const size_t length = NumberLength(source.text().substr(offset)); length > 0) {
    token.kind = TokenKind::kNumber;
    token.word = token.text = source.text().substr(offset, length);
    std::erase(token.word, '_');
  } else if (scanned.token == PG_QUERY__TOKEN__PARAM || token.text == "?") {
    token.kind = TokenKind::kParameter;
  } else if (scanned.token == PG_QUERY__TOKEN__SCONST || scanned.token == PG_QUERY__TOKEN__BCONST ||
             scanned.token == PG_QUERY__TOKEN__XCONST) {
    token.kind = TokenKind::kString;
  } else if (scanned.token == PG_QUERY__TOKEN__UIDENT ||
             scanned.token == PG_QUERY__TOKEN__USCONST) {
    source.Refuse(offset, "the U& prefix", "Write the characters themselves");
  } else if (token.text.starts_with('"')) {
    token.kind = TokenKind::kName;
  } else if (scanned.token == PG_QUERY__TOKEN__IDENT ||
             scanned.keyword_kind != PG_QUERY__KEYWORD_KIND__NO_KEYWORD) {
    token.kind = TokenKind::kWord;
    token.word = FoldCase(token.text);
    token.keyword = KeywordOf(token.word);
    if (scanned.keyword_kind >= PG_QUERY__KEYWORD_KIND__TYPE_FUNC_NAME_KEYWORD) {
      token.postgres_keyword = Keyword::kReserved;
    } else if (scanned.keyword_kind != PG_QUERY__KEYWORD_KIND__NO_KEYWORD) {
      token.postgres_keyword = Keyword::kUnreserved;
    }
  } else {
    token.kind = TokenKind::kSymbol;
    token.word = token.text;
  }
  return token;
}

// Whether the word after AS belongs to AS [NOT] MATERIALIZED, or to a join that no alias precedes.
bool IsKeywordAfterAs(const Token& token, const Token& next) {
  return (token.Is("materialized") && next.Is("(")) ||
         (token.Is("not") && next.Is("materialized")) ||
         (token.keyword == Keyword::kReserved && next.IsAnyOf({"join", "outer"}));
}

// Any word is a name after a dot. So is a word or a string after AS, except in CAST's brackets.
void MarkNames(std::vector<Token>& tokens) {
  std::vector<bool> is_cast = {false};  // for each open bracket
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const Token& before = tokens[i - 1];
    Token& token = tokens[i];
    if (token.Is("(")) is_cast.push_back(before.IsAnyOf({"cast", "try_cast"}));
    if (token.Is(")") && is_cast.size() > 1) is_cast.pop_back();
    const bool is_alias =
        before.Is("as") && !is_cast.back() && !IsKeywordAfterAs(token, tokens[i + 1]);
    if ((token.kind == TokenKind::kWord && (is_alias || before.Is("."))) ||
        (is_alias && token.text.starts_with('\''))) {
      token = {.kind = TokenKind::kName, .offset = token.offset, .text = token.text};
    }
  }
}

}  // namespace

bool Token::IsAnyOf(std::initializer_list<std::string_view> wanted) const {
  return std::ranges::find(wanted, std::string_view(word)) != wanted.end();
}

std::string Token::Name() const {
  if (!text.starts_with('"') && !text.starts_with('\'')) return std::string(text);
  std::string name;
  for (size_t i = 1; i + 1 < text.size(); i += text[i] == text[0] ? 2 : 1) name += text[i];
  return name;
}

std::string Token::Cited() const {
  if (kind == TokenKind::kEnd) return "the end of the statement";
  return Cite(kind == TokenKind::kName ? Name() : text);
}

Tokens::Tokens(const Source& source) {
  if (source.text().size() > kMaxStatementBytes) {
    throw Error(fmt::format("the statement has {} bytes, and the limit is {}", source.text().size(),
                            kMaxStatementBytes));
  }
  PgQueryScanResult result = pg_query_scan(ScannableCopy(source).c_str());
  const auto release = [](PgQueryScanResult* held) { pg_query_free_scan_result(*held); };
  const std::unique_ptr<PgQueryScanResult, decltype(release)> owner(&result);
  if (result.error != nullptr) {
    source.Fail(std::max(result.error->cursorpos - 1, 0), WithoutCitation(result.error->message));
  }
  const Unpacked<PgQuery__ScanResult> scan(pg_query__scan_result__descriptor, result.pbuf);
  if (scan->n_tokens > kMaxTokens) {
    source.Fail(scan->tokens[kMaxTokens]->start,
                fmt::format("the statement has more than {} tokens", kMaxTokens));
  }
  tokens_.reserve(scan->n_tokens + 1);
  for (const PgQuery__ScanToken* scanned : std::span(scan->tokens, scan->n_tokens)) {
    if (scanned->token != PG_QUERY__TOKEN__SQL_COMMENT &&
        scanned->token != PG_QUERY__TOKEN__C_COMMENT) {
      tokens_.push_back(MakeToken(source, *scanned));
    }
  }

  tokens_.push_back(
      {.offset = tokens_.empty() ? 0 : tokens_.back().offset + tokens_.back().text.size()});
  MarkNames(tokens_);
  KeepOneStatement(source);
}

void Tokens::KeepOneStatement(const Source& source) {
  const auto is_semicolon = [](const Token& token) { return token.Is(";"); };
  const auto end = std::find_if(tokens_.begin(), tokens_.end() - 1, is_semicolon);
  const auto next = std::find_if_not(end, tokens_.end(), is_semicolon);
  if (next->kind != TokenKind::kEnd) {
    source.Refuse(next->offset, "more than one statement", "Send them one at a time");
  }
  Truncate(end - tokens_.begin());
}

void Tokens::Truncate(size_t index) {
  tokens_.resize(index + 1);
  tokens_.back() = {.offset = tokens_.back().offset};
}

bool Tokens::TakeFirst(std::string_view word) {
  if (!tokens_[0].Is(word)) return false;
  tokens_.erase(tokens_.begin());
  return true;
}

bool Tokens::EndsOperand(size_t index) const {
  const Token& token = (*this)[index];
  if (token.kind == TokenKind::kSymbol) return token.IsAnyOf({")", "]", "}"});
  if (token.Is("all")) return !(*this)[index - 1].Is("select");
  if (token.keyword == Keyword::kReserved) {
    return token.IsAnyOf(
        {"asc", "desc", "end", "false", "isnull", "notnull", "null", "only", "true"});
  }
  return token.kind != TokenKind::kEnd && !token.IsAnyOf({"between", "escape"});
}

std::string_view WithoutCitation(std::string_view message) {
  return message.substr(0, std::min(message.find(" at or near"), message.find(" at end of")));
}

}  // namespace circa
