#include <cmath>
#include <optional>

#include "planner/statement.h"
#include "tests/fuzz/tables.h"
#include "tests/fuzz/targets.h"

namespace circa::fuzz {
namespace {

bool IsAmount(std::optional<double> amount) { return !amount || *amount >= 0; }
bool IsShare(double share) { return share >= 0 && share <= 1; }

void RequireDocumentedRanges(const Budget& budget) {
  const ErrorBudget error = budget.error.value_or(ErrorBudget());
  Require(IsShare(error.relative) && IsShare(error.of_max) && IsAmount(error.absolute) &&
              IsShare(budget.confidence) && budget.confidence > 0 && IsShare(budget.groups_above) &&
              budget.groups_above < 1 && IsShare(budget.row_share.value_or(0)) &&
              IsAmount(budget.seconds) && IsAmount(budget.joules) && IsAmount(budget.interval),
          "a budget lies in its range");
}

Database TinyTables() {
  Database database = SmallDatabase();
  LoadMixed(database, "t");
  LoadNarrow(database, "u", 4);
  return database;
}

}  // namespace

// The table is large enough to be sampled, so that odd numbers reach the statistics.
bool RunBudget(std::string_view clauses) try {
  static const Database kDatabase = [] {
    Database database = SmallDatabase();
    LoadNarrow(database, "t", 200'000);
    return database;
  }();
  const std::string sql = "SELECT s, sum(a), avg(x) FROM t GROUP BY s " + std::string(clauses);
  const ParsedStatement parsed = ParseStatement(sql);
  RequireDocumentedRanges(parsed.budget);
  if (parsed.budget != Budget()) Ask(kDatabase.Prepare(sql));
  return true;
} catch (const Error&) {
  return false;
}

bool RunStatement(std::string_view sql) try {
  static const Database kDatabase = TinyTables();
  // No input may change what the next one finds.
  const bool reads = ParseStatement(sql).kind == StatementKind::kSelect;
  Ask((reads ? kDatabase : TinyTables()).Prepare(sql));
  return true;
} catch (const Error&) {
  return false;
}

std::vector<std::string> BudgetSeeds() {
  return {"ERROR WITHIN 5% OR 1e-3 OR 2% OF MAX CONFIDENCE 99% GROUPS ABOVE 0.1%",
          "ROWS WITHIN 5000, ERROR <= 1e3 AND METHOD normal"};
}

std::vector<std::string> StatementSeeds() {
  return {
      "SELECT s, sum(n), avg(price), min(d), median(x), count(DISTINCT w) FROM t GROUP BY s",
      "SELECT d + INTERVAL 1 DAY, date_trunc('hour', tz), ts::DATE, y * 2 FROM t WHERE f",
      "SELECT count(*) FROM t JOIN u USING (a) WHERE b > (SELECT min(a) FROM u) ERROR WITHIN 1%",
      "CREATE SYNOPSIS ON t (a, s) USING cube SUM (price) WITH SIZE 100",
      "DELETE FROM t WHERE s LIKE '%x_' OR a BETWEEN 1 AND 2"};
}

}  // namespace circa::fuzz
