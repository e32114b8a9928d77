#include "planner/hand_over.h"

#include <algorithm>

#include "base/types.h"
#include "planner/budget_clauses.h"
#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {
namespace {

// Nothing if the statement binds, so that it failed on its data or at a limit on memory.
std::optional<Obstacle> ObstacleOf(std::string_view sql, std::optional<Refusal::Kind> refusal,
                                   const TableFinder& find, std::span<const Value> parameters,
                                   const TimeZone& zone) {
  if (refusal == Refusal::Kind::kMissingFeature) return Obstacle::kMissingFeature;
  if (refusal == Refusal::Kind::kUnknownName) return Obstacle::kUnknownName;
  Obstacle obstacle = Obstacle::kSyntax;
  try {
    const ParsedStatement statement = ParseStatement(sql);
    obstacle = Obstacle::kBinding;
    Bind(statement, find, parameters, zone);
    return std::nullopt;
  } catch (const Error&) {
    return obstacle;
  }
}

// The host gives the plain names of its estimating aggregates exact meanings. These get past that:
// SUMMARIZE, a name in a string as for list_aggregate, and a qualified name.
bool StartsEstimate(const Tokens& tokens, size_t i) {
  if (tokens[i].Is("(")) return tokens[i + 1].Is("summarize");
  const std::string text = FoldCase(tokens[i].text);
  if (text.find("approx_") == text.npos && text.find("reservoir_quantile") == text.npos)
    return false;
  if (tokens[i].kind == TokenKind::kString) return tokens[i - 1].IsAnyOf({",", "("});
  return tokens[i - 1].Is(".") && tokens[i + 1].Is("(");
}

void NoteWords(const Source& source, const Tokens& tokens, HostQuery& query) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (FoldCase(token.Name()) == "approx_top_k" && tokens[i + 1].Is("(")) {
      source.Fail(token.offset,
                  "Circa cannot run this query, and a host would give no bound for approx_top_k. "
                  "Count the values with GROUP BY, ORDER BY and LIMIT");
    }
    query.draws_sample |=
        token.Is("tablesample") || (token.Is("using") && tokens[i + 1].Is("sample"));
    query.estimates |= StartsEstimate(tokens, i);
    query.words.push_back(FoldCase(token.Name()));
  }
  std::ranges::sort(query.words);
  query.words.erase(std::ranges::unique(query.words).begin(), query.words.end());
}

}  // namespace

std::optional<HostQuery> PlanHandOver(std::string_view sql, std::optional<Refusal::Kind> refusal,
                                      const TableFinder& find, std::span<const Value> parameters,
                                      const TimeZone& zone) {
  if (refusal == Refusal::Kind::kOverLimit) return std::nullopt;
  const Source source(sql);
  Tokens tokens(source);
  HostQuery query{.sql = std::string(sql)};
  if (tokens.TakeFirst("explain")) {
    const bool analyzes = tokens.TakeFirst("analyze") || tokens.TakeFirst("analyse");
    query.explain = analyzes ? Explain::kAnalyze : Explain::kPlans;
    std::fill_n(query.sql.begin(), tokens[0].offset, ' ');
  }
  if (!tokens[0].IsAnyOf({"select", "with", "from", "values", "table", "pivot", "unpivot", "("}))
    return std::nullopt;
  const std::optional<Obstacle> obstacle = ObstacleOf(sql, refusal, find, parameters, zone);
  if (!obstacle) return std::nullopt;
  query.obstacle = *obstacle;
  query.budget = SplitOffBudget(source, tokens);
  if (query.budget) query.sql.resize(tokens[tokens.size()].offset);
  NoteWords(source, tokens, query);
  return query;
}

}  // namespace circa
