#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/aggregate/grouping.h"
#include "runtime/aggregate/measure.h"
#include "runtime/aggregate/segment_keys.h"
#include "runtime/scan/predicate.h"
#include "runtime/scan/program.h"

namespace circa {

// By the scan of an aggregation.
std::vector<int> ColumnsReadBy(const BoundQuery& query);

// An aggregation compiled for one snapshot. It refers to the query and the table, which must
// outlive it. Immutable, and shared by all runs of the query.
struct AggregatePlan {
  AggregatePlan(const BoundQuery& bound_query, const Table& table);

  const Table& table() const { return program.table(); }

  const BoundQuery& query;
  Program program;
  Predicate filter;
  Grouping grouping;
  Measures measures;

  KeysBySegment keys;
  // Of the segments in which a row may pass: those whose statistics say all that the query needs,
  // and the others.
  std::vector<size_t> summarised;
  std::vector<Piece> scanned;
  uint64_t scanned_rows = 0;
  std::vector<int> columns;      // all that the scan may read
  bool reads_simulated = false;  // whether any of them is a simulated copy
  bool reads_text = false;       // whether any of them is stored as compressed text
};

}  // namespace circa
