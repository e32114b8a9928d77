// A SELECT with its names resolved, its types settled and its constants folded.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "circa/budget.h"
#include "circa/query.h"
#include "expression/expression.h"

namespace circa {

struct BoundQuery;
class Criterion;
struct Report;
struct Table;

struct Aggregate {
  AggregateFunction function = AggregateFunction::kCount;
  // Null for count(*). A sum or an average takes an integer, a decimal or a DOUBLE; a variance or a
  // deviation takes a DOUBLE; the others take any type but INTERVAL.
  ExpressionPtr argument;
  ExpressionPtr filter;  // null if there is none
  Type type;             // of the result; a decimal sum keeps its argument's scale
  // Of a quantile, from 0 to 1. Its argument's values count in the same units as its result's.
  double fraction = 0;
  uint32_t top = 0;             // of kTopK: how many values
  bool is_approximate = false;  // it is called by a name that starts with approx_
};

struct OutputColumn {
  std::string name;
  ExpressionPtr expression;
};

struct OrderKey {
  ExpressionPtr expression;
  bool descending = false;
  bool nulls_first = false;
};

enum class JoinKind : uint8_t {
  kInner,  // its conditions are part of the query's filter
  kLeft,
  kMark,  // adds and removes no row: the query reads only its mark, as EXISTS and IN do
};

// One table of a FROM clause, or of a subquery that became a join. Its fields are the query's
// inputs from `first` on, and its mark is the input after them.
struct Relation {
  std::string name;  // as the statement calls it
  // One of the two is null. A derived table reads nothing of the query around it.
  std::shared_ptr<const Table> table;
  std::shared_ptr<const BoundQuery> derived;
  std::vector<Field> fields;
  int first = 0;
  JoinKind kind = JoinKind::kInner;
  // Of kLeft and kMark, over this relation and earlier ones. Null if it always holds.
  ExpressionPtr on;

  // A BOOLEAN that is never NULL: whether the row has a partner in this relation.
  int mark() const { return first + static_cast<int>(fields.size()); }
};

// The input that stands for the value of BoundQuery::subqueries[index], in any clause.
constexpr int SubqueryInput(size_t index) { return -1 - static_cast<int>(index); }

// `filter`, `keys` and `aggregates` read the relations' columns. So do `outputs` and `order` in a
// plain selection. In an aggregation they and `having` read the keys, then the aggregates.
struct BoundQuery {
  // At least one, and the first is kInner. Without FROM it is a table of one row and no columns.
  std::vector<Relation> relations;
  // Each has one output, and reads nothing of this query.
  std::vector<std::shared_ptr<const BoundQuery>> subqueries;
  std::shared_ptr<const Report> report;  // null without grouping sets and window functions

  ExpressionPtr filter;  // null if there is none
  bool is_aggregation = false;
  std::vector<ExpressionPtr> keys;    // distinct
  std::vector<Aggregate> aggregates;  // distinct
  ExpressionPtr having;               // null if there is none
  std::vector<OutputColumn> outputs;
  std::vector<OrderKey> order;
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
  Budget budget;
  bool has_budget = false;  // the statement has a budget clause, so results carry intervals
  // Set by the runtime where the groups go into a larger result, which is what has to be precise.
  std::shared_ptr<const Criterion> criterion;
};

}  // namespace circa
