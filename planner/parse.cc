#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <memory>

#include "planner/budget_clauses.h"
#include "planner/declaration.h"
#include "planner/nesting.h"
#include "planner/statement.h"
#include "planner/statement_reader.h"
#include "planner/tokens.h"
#include "planner/translation.h"
#include "planner/unpacked.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

ParsedStatement Parse(const Translation& translation, const std::optional<Budget>& budget) {
  PgQueryProtobufParseResult result = pg_query_parse_protobuf(translation.text().c_str());
  const auto release = [](PgQueryProtobufParseResult* held) {
    pg_query_free_protobuf_parse_result(*held);
  };
  const std::unique_ptr<PgQueryProtobufParseResult, decltype(release)> owner(&result);
  if (result.error != nullptr) translation.Fail(*result.error);
  const Unpacked<PgQuery__ParseResult> tree(pg_query__parse_result__descriptor, result.parse_tree);
  return ReadStatement(translation, *tree->stmts[0]->stmt, budget);
}

Explain SplitOffExplain(const Source& source, Tokens& tokens) {
  if (!tokens.TakeFirst("explain")) return Explain::kNo;
  const bool analyzes = tokens.TakeFirst("analyze") || tokens.TakeFirst("analyse");
  if (!tokens[0].IsAnyOf({"select", "(", "with", "from"})) {
    source.Fail(tokens[0].offset, "expected a SELECT to explain, but found " + tokens[0].Cited());
  }
  return analyzes ? Explain::kAnalyze : Explain::kPlans;
}

}  // namespace

ParsedStatement ParseStatement(std::string_view sql) {
  const Source source(sql);
  Tokens tokens(source);
  if (std::optional<Declaration> declaration = ReadDeclaration(source, tokens)) {
    return {.kind = StatementKind::kDeclaration,
            .table = declaration->table,
            .declaration = std::make_shared<const Declaration>(std::move(*declaration))};
  }
  const Explain explain = SplitOffExplain(source, tokens);
  RefuseUnsupportedWords(source, tokens);
  const std::optional<Budget> budget = SplitOffBudget(source, tokens);
  const int depth = CheckNesting(source, tokens);
  const Translation translation(source, tokens);
  ParsedStatement statement;
  RunWithStackFor(depth, [&] { statement = Parse(translation, budget); });
  statement.explain = explain;

  return statement;
}

}  // namespace circa
