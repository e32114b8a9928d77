#include "planner/hand_over.h"

#include <algorithm>
#include <initializer_list>

#include "base/types.h"
#include "planner/budget_clauses.h"
#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {
namespace {

// An Error is thrown anew to give it a position, so only its wording tells its kind.
bool Says(std::string_view failure, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return failure.find(phrase) != failure.npos; });
}

bool IsOverLimit(std::string_view failure) {
  return Says(failure, {"the statement is too large", "the expression nests more than",
                        "GROUP BY may make at most", "a SELECT may have at most",
                        "parameters go from $1 to"});
}

// Nothing if the statement binds, so that it failed on its data or at a limit on memory.
std::optional<Obstacle> ObstacleOf(std::string_view sql, std::string_view failure,
                                   const TableFinder& find, std::span<const Value> parameters,
                                   const TimeZone& zone) {
  if (Says(failure, {" is not supported", " are not supported"})) return Obstacle::kMissingFeature;
  if (Says(failure, {" is unknown or not supported"})) return Obstacle::kUnknownName;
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
    query.words.push_back(FoldCase(token.Name()));
  }
  std::ranges::sort(query.words);
  query.words.erase(std::ranges::unique(query.words).begin(), query.words.end());
}

}  // namespace

std::optional<HostQuery> PlanHandOver(std::string_view sql, std::string_view failure,
                                      const TableFinder& find, std::span<const Value> parameters,
                                      const TimeZone& zone) {
  if (IsOverLimit(failure)) return std::nullopt;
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
  const std::optional<Obstacle> obstacle = ObstacleOf(sql, failure, find, parameters, zone);
  if (!obstacle) return std::nullopt;
  query.obstacle = *obstacle;
  query.budget = SplitOffBudget(source, tokens);
  if (query.budget) query.sql.resize(tokens[tokens.size()].offset);
  NoteWords(source, tokens, query);
  return query;
}

}  // namespace circa
