#include "planner/unnamed_subqueries.h"

namespace circa {
namespace {

struct Bracket {
  size_t opening = 0;
  bool is_table = false;  // it stands where FROM takes one
  bool is_select = false;
  bool in_from = false;
};

bool StartsAlias(const Token& token) {
  return token.Is("as") || token.kind == TokenKind::kName ||
         (token.kind == TokenKind::kWord && token.keyword != Keyword::kReserved);
}

}  // namespace

std::vector<size_t> FindUnnamedSubqueries(const Tokens& tokens) {
  std::vector<size_t> found;
  std::vector<Bracket> open(1);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const Token& before = tokens[i - 1];
    Bracket& current = open.back();
    if (token.Is("(")) {
      const bool is_table = current.in_from && !tokens[i - 2].Is("distinct") &&
                            before.IsAnyOf({"from", "join", ",", "("});
      open.push_back({.opening = i, .is_table = is_table, .in_from = is_table});
    } else if (token.Is(")") && open.size() > 1) {
      const Bracket closed = current;
      open.pop_back();
      if (!closed.is_table || !closed.is_select) continue;
      if (open.back().is_table && open.back().opening + 1 == closed.opening &&
          tokens[i + 1].IsAnyOf({")", "order", "limit", "offset", "fetch"})) {
        open.back().is_select = true;
      } else if (!StartsAlias(tokens[i + 1])) {
        found.push_back(i);
      }
    } else if (token.keyword != Keyword::kReserved) {
      continue;
    } else if (token.Is("select") || (token.Is("with") && before.Is("("))) {
      current.is_select = true;
      current.in_from = false;
    } else if (token.Is("from")) {
      current.in_from |= current.is_select && !before.Is("distinct");
    } else if (token.IsAnyOf({"where", "group", "having", "order", "limit", "offset", "window"})) {
      current.in_from = false;
    }
  }
  return found;
}

}  // namespace circa
