// Decides whether a statement that failed is one for a host engine, and what the host is to run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/refusal.h"
#include "planner/statement.h"

namespace circa {

// Why Circa did not run a query. All but the first may as well be the caller's mistake.
enum class Obstacle : uint8_t { kMissingFeature, kSyntax, kUnknownName, kBinding };

struct HostQuery {
  std::string sql;  // without the budget clauses, and with spaces in place of EXPLAIN
  Obstacle obstacle = Obstacle::kMissingFeature;
  Explain explain = Explain::kNo;
  std::optional<Budget> budget;
  std::vector<std::string> words;  // folded and sorted; the tables that it names are among them
  bool draws_sample = false;       // it has TABLESAMPLE or USING SAMPLE
  bool estimates = false;          // it may reach one of the host's own estimates

  // A host can keep a deadline, by failing. It has no use for any other clause.
  bool leaves_budget_unused() const {
    return budget && !(budget->seconds && *budget == Budget{.seconds = budget->seconds});
  }
  // An exact answer meets any error budget, but no host counts rows or energy.
  bool meets_budget() const {
    return !budget || !(budget->joules || budget->rows || budget->row_share);
  }
};

// `sql` ended in an Error, which may have been a `refusal`. Returns nothing if that error stands:
// the statement is no query, is over a limit, or failed on its data. Throws Error for a malformed
// budget. The host's own parser must still confirm that the text only reads.
std::optional<HostQuery> PlanHandOver(std::string_view sql, std::optional<Refusal::Kind> refusal,
                                      const TableFinder& find, std::span<const Value> parameters,
                                      const TimeZone& zone);

}  // namespace circa
