// A SELECT with its names resolved, its types settled and its constants folded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "circa/budget.h"
#include "circa/query.h"
#include "expression/expression.h"

namespace circa {

struct Aggregate {
  AggregateFunction function = AggregateFunction::kCount;
  // Null for count(*). A sum or an average takes an integer, a decimal or a DOUBLE; a variance or a
  // deviation takes a DOUBLE; the others take any type but INTERVAL.
  ExpressionPtr argument;
  ExpressionPtr filter;  // null if there is none
  Type type;             // of the result; a decimal sum keeps its argument's scale
  // Of a quantile, from 0 to 1. Its argument's values count in the same units as its result's.
  double fraction = 0;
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

// `filter`, `keys` and `aggregates` read the table's columns. So do `outputs` and `order` in a
// plain selection. In an aggregation they and `having` read the keys, then the aggregates.
struct BoundQuery {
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
};

}  // namespace circa
