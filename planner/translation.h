// Respells DuckDB's dialect as SQL that PostgreSQL 15 parses, and leads back from it.
#pragma once

#include <pg_query.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {

// A name becomes the number of its token, in quotes, because PostgreSQL would change its case and
// cut it at 63 bytes. What PostgreSQL lacks becomes something that parses alike, and which the
// original token tells apart: // becomes /, TRY_CAST becomes CAST, the ALL of GROUP BY ALL a
// column, INTERVAL 90 DAY the call DAY(90), and SEMI JOIN and ANTI JOIN a LEFT JOIN.
class Translation {
 public:
  // The alias that it gives to a SELECT in FROM that has none.
  static constexpr std::string_view kNoAlias = "-";

  Translation(const Source& source, const Tokens& tokens);

  const Source& source() const { return source_; }
  const Tokens& tokens() const { return tokens_; }
  const std::string& text() const { return text_; }
  int parameter_count() const { return parameter_count_; }

  // The token behind a location of the parse tree.
  size_t IndexAt(int location) const;
  const Token& TokenAt(int location) const { return tokens_[IndexAt(location)]; }
  size_t OffsetAt(int location) const { return TokenAt(location).offset; }

  // What the user wrote for a name of the parse tree. A keyword comes back in lower case.
  std::string NameOf(const char* parsed) const;
  // Its token, or the end for a keyword of both dialects.
  const Token& TokenOf(const char* parsed) const;

  // Throws the parser's error in terms of the user's text.
  [[noreturn]] void Fail(const PgQueryError& error) const;

 private:
  void Translate(size_t index);
  void TranslateWord(size_t index);
  void TranslateParameter(const Token& token);
  bool TranslateInterval(size_t index);
  void AppendName(size_t index);

  const Source& source_;
  const Tokens& tokens_;
  std::string text_;
  std::vector<size_t> starts_;  // in text_, of each token and of the end
  std::vector<size_t> units_;   // the tokens that will end each open INTERVAL, innermost last
  int parameter_count_ = 0;
  char parameter_style_ = '\0';
};

}  // namespace circa
