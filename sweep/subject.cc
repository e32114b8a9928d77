#include "sweep/subject.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/types.h"
#include "planner/statement.h"
#include "runtime/answer.h"
#include "storage/table.h"

namespace circa::sweep {
namespace {

// The numeric columns inside aggregates whose value depends on them.
std::set<std::string> AggregatedColumns(const BoundQuery& query, const TableInfo& table) {
  std::set<std::string> names;
  for (const Aggregate& aggregate : query.aggregates) {
    if (aggregate.function == AggregateFunction::kCount) continue;
    for (const int input : InputsOf(*aggregate.argument)) {
      if (IsNumber(table.fields[input].type)) names.insert(table.fields[input].name);
    }
  }
  return names;
}

std::vector<bool> KeysOf(const BoundQuery& query) {
  std::vector<bool> is_key;
  for (const OutputColumn& output : query.outputs) {
    is_key.push_back(!ReadsAggregate(*output.expression, query));
    if (!is_key.back() && !IsNumber(output.expression->type)) {
      throw Error(fmt::format(R"("{}" is no number, so it has no relative error. Leave it out)",
                              output.name));
    }
  }
  return is_key;
}

TableInfo TableNamed(const Database& database, const std::string& name) {
  std::vector<std::string> names;
  for (const TableInfo& table : database.Tables()) {
    if (FoldCase(table.name) == FoldCase(name)) return table;
    names.push_back(table.name);
  }
  throw Error(
      fmt::format(R"(there is no table "{}". The tables are: {})", name, fmt::join(names, ", ")));
}

// Returns the columns that it aggregates.
std::set<std::string> AddQuery(const Database& database, const NamedQuery& named,
                               Subject& subject) try {
  const StatementNames names = InspectStatement(named.sql);
  const ParsedStatement statement = ParseStatement(named.sql);
  if (statement.select == nullptr || names.tables.empty() || names.explains) {
    throw Error("it must be a SELECT from a table");
  }
  if (names.has_budget) throw Error("it has a budget. Remove that, since the grid sets the rows");
  constexpr const char* kTooRich = "a sweep takes no joins, subqueries, grouping sets or windows";
  if (names.tables.size() > 1) throw Error(kTooRich);
  const TableInfo table = TableNamed(database, names.tables[0]);
  if (subject.queries.empty()) subject.table = table;
  if (table.name != subject.table.name) {
    throw Error(fmt::format(R"(it reads "{}", and the first query "{}". Sweep one table at a time)",
                            table.name, subject.table.name));
  }
  const auto columns = std::make_shared<Table>();
  columns->fields = table.fields;
  const BoundQuery query =
      Bind(statement, [&](std::string_view) { return columns; }, {}, TimeZone());
  if (query.relations.size() > 1 || query.relations[0].derived || !query.subqueries.empty() ||
      query.report) {
    throw Error(kTooRich);
  }
  if (query.having != nullptr || query.limit || query.offset > 0) {
    throw Error("errors are compared group by group. Remove HAVING, LIMIT and OFFSET");
  }
  // The line break ends a comment.
  const std::string sql = named.sql.substr(0, named.sql.find_last_not_of("; \t\r\n") + 1) + "\n";
  if (query.is_aggregation) subject.queries.push_back({named.name, sql, KeysOf(query)});
  std::set<std::string> aggregated = AggregatedColumns(query, table);
  if (aggregated.empty()) {
    throw Error("it aggregates no numeric column. Give it a SUM or an AVG of one");
  }
  return aggregated;
} catch (const Error& error) {
  throw Error(fmt::format(R"(cannot sweep query "{}": {})", named.name, error.what()));
}

}  // namespace

Subject FindSubject(const Database& database, const Grid& grid) {
  Subject subject;
  std::vector<std::set<std::string>> by_query;
  std::set<std::string> aggregated;
  for (const NamedQuery& query : grid.queries) {
    by_query.push_back(AddQuery(database, query, subject));
    aggregated.insert(by_query.back().begin(), by_query.back().end());
  }
  std::set<std::string> placed = grid.columns.empty() ? aggregated : std::set<std::string>();
  for (const std::string& column : grid.columns) {
    const auto found = std::ranges::find(aggregated, FoldCase(column), FoldCase);
    if (found == aggregated.end()) {
      throw Error(fmt::format(
          R"(cannot place column "{}": it must be a numeric column that the queries aggregate: {})",
          column, fmt::join(aggregated, ", ")));
    }
    placed.insert(*found);
  }
  for (size_t i = 0; i < by_query.size(); ++i) {
    if (std::ranges::find_first_of(by_query[i], placed) == by_query[i].end()) {
      throw Error(fmt::format(
          R"(cannot sweep query "{}": it aggregates no placed column. Add one of {} to "columns")",
          grid.queries[i].name, fmt::join(by_query[i], ", ")));
    }
  }
  subject.columns.assign(placed.begin(), placed.end());
  return subject;
}

}  // namespace circa::sweep
