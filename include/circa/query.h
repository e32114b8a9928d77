#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "circa/budget.h"
#include "circa/value.h"

namespace circa {

enum class AggregateFunction : uint8_t {
  kCount,
  kSum,
  kAvg,
  kMin,
  kMax,
  kVarSamp,
  kVarPop,
  kStddevSamp,
  kStddevPop,
  kQuantileCont,
  kQuantileDisc,
  kCountDistinct,
  kTopK,  // the most frequent values
};

enum class Comparison : uint8_t { kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual };

// An aggregate query for a host that has no SQL text. Names are taken literally, without quoting.
// The result lists the `group_by` columns, in ascending order, and then the measures.
struct QueryDescription {
  struct Measure {
    AggregateFunction function = AggregateFunction::kCount;
    std::string column;     // empty counts the rows
    std::string name;       // of the result column; empty takes SQL's default
    double fraction = 0.5;  // of a quantile, from 0 to 1
  };
  struct Condition {
    std::string column;
    Comparison comparison = Comparison::kEqual;
    Value value;
  };

  std::string table;
  std::vector<Measure> measures;
  std::vector<Condition> where;  // all must hold
  std::vector<std::string> group_by;
  Budget budget;
};

// The names that a statement mentions, so that a host can load just what it needs.
struct StatementNames {
  std::vector<std::string> tables;
  std::vector<std::string> columns;  // may include aliases, which are no column of any table
  bool all_columns = false;          // it selects *
  bool has_budget = false;
  bool is_limited = false;  // in time, energy or rows
  bool has_interval = false;
  bool explains = false;
  bool creates = false;  // it changes the table, or what is declared on it
};

// Parses `sql` without a database. Throws Error if it is malformed.
StatementNames InspectStatement(std::string_view sql);

}  // namespace circa
