#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "planner/bound_query.h"

namespace circa {

// The strata that would suit a query: the columns that it groups by, or picks values of.
struct ColumnSet {
  std::string table;
  std::vector<std::string> columns;  // by name, since the table may be replaced
};

// Null unless it is an aggregation of one table, under a budget that allows a sample.
std::shared_ptr<const ColumnSet> ColumnSetOf(const BoundQuery& query);

// The column sets of the latest queries. Thread-safe.
class QueryLog {
 public:
  // Ignores null.
  void Note(const std::shared_ptr<const ColumnSet>& query);
  std::deque<std::shared_ptr<const ColumnSet>> Queries() const;

 private:
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const ColumnSet>> queries_;
};

}  // namespace circa
