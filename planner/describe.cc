#include <fmt/core.h>

#include <array>
#include <string>

#include "circa/error.h"
#include "expression/quantile.h"
#include "planner/aggregate_names.h"
#include "planner/budget_clauses.h"
#include "planner/source.h"
#include "planner/statement.h"

namespace circa {
namespace {

std::string Identifier(std::string_view name, std::string_view role) {
  if (name.empty()) throw Error(fmt::format("the query description lacks the name of {}", role));
  return Quote(name, '"');
}

void Append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

std::string MeasureText(const QueryDescription::Measure& measure) {
  if (measure.function == AggregateFunction::kTopK)
    throw Error("a query description cannot ask for frequent values. Use approx_top_k in SQL");
  const bool counts_rows = measure.function == AggregateFunction::kCount && measure.column.empty();
  std::string arguments = counts_rows ? "*" : Identifier(measure.column, "a measure's column");
  if (IsQuantile(measure.function)) {
    if (!(measure.fraction >= 0 && measure.fraction <= 1)) {
      throw Error(
          fmt::format("the fraction of a quantile must be from 0 to 1, not {}", measure.fraction));
    }
    arguments += fmt::format(", {}", measure.fraction);
  }
  const std::string call = measure.function == AggregateFunction::kCountDistinct
                               ? fmt::format("count(DISTINCT {})", arguments)
                               : fmt::format("{}({})", AggregateName(measure.function), arguments);
  return measure.name.empty() ? call : call + " AS " + Quote(measure.name, '"');
}

// With enough digits to be read back as the same double.
std::string Percentage(double share) {
  return fmt::format("{:.21g}%", static_cast<long double>(share) * 100);
}

std::string BudgetText(const Budget& budget) {
  if (budget == Budget{}) return "";
  std::string text;
  if (budget.error) {
    text = fmt::format(" ERROR WITHIN {} OR {} OR {} OF MAX", Percentage(budget.error->relative),
                       budget.error->absolute, Percentage(budget.error->of_max));
  }
  if (budget.seconds) text += fmt::format(" WITHIN {} s", *budget.seconds);
  if (budget.interval) text += fmt::format(" INTERVAL = {} s", *budget.interval);
  if (budget.joules) text += fmt::format(" ENERGY WITHIN {} J", *budget.joules);
  if (budget.rows) text += fmt::format(" ROWS WITHIN {}", *budget.rows);
  if (budget.row_share) text += fmt::format(" ROWS WITHIN {}", Percentage(*budget.row_share));
  if (budget.method != Method::kDefault)
    text += fmt::format(" METHOD {}", kMethodNames.at(static_cast<size_t>(budget.method)));
  if (budget.objective == Objective::kEnergy) text += " MINIMIZE ENERGY";
  return fmt::format("{} CONFIDENCE {} GROUPS ABOVE {}", text, Percentage(budget.confidence),
                     Percentage(budget.groups_above));
}

}  // namespace

DescribedStatement Describe(const QueryDescription& query) {
  static constexpr std::array kComparisons = {"=", "<>", "<", "<=", ">", ">="};
  DescribedStatement described;
  std::string items;
  std::string positions;
  for (size_t i = 0; i < query.group_by.size(); ++i) {
    Append(items, ", ", Identifier(query.group_by[i], "a column to group by"));
    Append(positions, ", ", std::to_string(i + 1));
  }
  for (const auto& measure : query.measures) Append(items, ", ", MeasureText(measure));
  if (items.empty()) throw Error("the query description needs a measure or a column to group by");

  std::string conditions;
  for (const auto& condition : query.where) {
    described.parameters.push_back(condition.value);
    Append(conditions, " AND ",
           fmt::format("{} {} ?", Identifier(condition.column, "a condition's column"),
                       kComparisons.at(static_cast<size_t>(condition.comparison))));
  }
  described.sql = fmt::format("SELECT {} FROM {}", items, Identifier(query.table, "its table"));
  if (!conditions.empty()) described.sql += " WHERE " + conditions;
  if (!positions.empty()) described.sql += fmt::format(" GROUP BY {0} ORDER BY {0}", positions);
  described.sql += BudgetText(query.budget);
  return described;
}

}  // namespace circa
