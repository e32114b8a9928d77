// Reads the clauses that PostgreSQL's grammar lacks, token by token.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {

class ClauseReader {
 public:
  ClauseReader(const Source& source, const Tokens& tokens, size_t start)
      : source_(source), tokens_(tokens), position_(start) {}

 protected:
  struct Amount {
    double value = 0;  // a share if it was written as a percentage
    bool is_percentage = false;
    size_t offset = 0;
  };

  const Token& Peek() const { return tokens_[position_]; }
  // Passes the next token if it is any of those.
  bool Take(std::initializer_list<std::string_view> words);
  [[noreturn]] void Expected(std::string_view what) const;
  // Fails the second time that it is called for a part.
  void Once(std::string_view part, size_t offset);
  // A number that is not negative, with or without a percent sign.
  Amount ReadAmount(std::string_view clause, std::string_view example);
  // A percentage up to 100%, or a whole number.
  Amount ReadRowsOrShare(std::string_view clause, std::string_view example);

  const Source& source_;
  const Tokens& tokens_;
  size_t position_;

 private:
  std::vector<std::string_view> seen_;
};

}  // namespace circa
