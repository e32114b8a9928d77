// SQL text to a statement, and a statement to a bound query. Pure functions, safe on any thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "circa/query.h"
#include "circa/value.h"
#include "planner/bound_query.h"

namespace circa {

enum class StatementKind : uint8_t { kSelect, kSetTimeZone, kDropTable, kDeclaration, kDelete };

enum class Explain : uint8_t { kNo, kPlans, kAnalyze };

struct Declaration;
struct SelectSyntax;

struct ParsedStatement {
  StatementKind kind = StatementKind::kSelect;
  std::string table;       // kDropTable and kDelete
  std::string time_zone;   // kSetTimeZone; empty resets it
  bool if_exists = false;  // kDropTable
  int parameter_count = 0;
  std::shared_ptr<const SelectSyntax> select;  // of kDelete: a selection of the rows that go
  Explain explain = Explain::kNo;
  Budget budget;
  std::shared_ptr<const Declaration> declaration;
};

// Throws Error, with the position, for SQL that is malformed, too large or not supported.
ParsedStatement ParseStatement(std::string_view sql);

// Gives the table of that name, the same snapshot each time, or throws Error.
using TableFinder = std::function<std::shared_ptr<const Table>(std::string_view name)>;

// Binds a SELECT to its tables, with the parameters as constants. Throws Error, with the position,
// for an unknown name or a type mismatch.
BoundQuery Bind(const ParsedStatement& statement, const TableFinder& find,
                std::span<const Value> parameters, const TimeZone& zone);

struct DescribedStatement {
  std::string sql;
  std::vector<Value> parameters;
};

// The statement that a typed description stands for.
DescribedStatement Describe(const QueryDescription& query);

}  // namespace circa
