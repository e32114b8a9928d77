#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "planner/statement.h"
#include "runtime/declare/query_log.h"
#include "runtime/procedure/compiler.h"
#include "runtime/query_plan.h"

namespace circa {

// A statement compiled for one snapshot of each of its tables. Safe to run from many threads.
struct CompiledSelect {
  // Whether compiling the same statement for these would give the same plan.
  bool Serves(const TableFinder& find, const std::vector<Value>& other_parameters,
              const Compiler& other) const;
  // For callers that need a plain scan. Throws Error, which says that it cannot `verb` any other.
  const QueryPlan& OnlyScan(std::string_view verb) const;

  std::vector<std::shared_ptr<const Table>> tables;
  std::vector<Value> parameters;
  Compiler compiler;
  Budget budget;
  bool has_budget = false;
  // Without intervals, and with them.
  std::array<std::shared_ptr<const std::vector<ResultColumn>>, 2> columns;
  ProcedurePtr procedure;
  std::shared_ptr<const ColumnSet> column_set;  // for the query log
};

}  // namespace circa
