// Answers for an indexed column's rare values from the table of their rows, as in Sample+Seek.
#pragma once

#include <string_view>

#include "runtime/seek/bounded_plan.h"

namespace circa {

// If the query has one table, and its filter lets only rare values of an index pass: that index.
const SeekIndex* IndexOfRareFilter(const BoundQuery& query, const BoundedPlan& plan);

// Either the filter leaves only rare values, or the query groups by the column. Then the rare
// values' groups are exact, and the others are sampled.
struct RarePlan {
  // Unless `is_forced`, it takes only what is expected to beat the plans without an index.
  RarePlan(const BoundQuery& query, const BoundedPlan& plan, const Compiler& compiler,
           bool is_forced);

  ProcedurePtr procedure;     // null if there is none. Its survey and its steps are of one plan
  std::string_view obstacle;  // why not
};

}  // namespace circa
