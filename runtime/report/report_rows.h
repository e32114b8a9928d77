// The values of a report, from those of its scans' groups.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/vector.h"
#include "runtime/answer.h"
#include "runtime/report/ordering.h"
#include "runtime/report/report_plan.h"

namespace circa::reports {

// The groups of a level: the values of its keys, then those of the plan's aggregates.
struct Groups {
  std::vector<Vector> columns;
  size_t rows = 0;
};

// Which groups of its source make each group of a level.
struct Merger {
  std::vector<uint32_t> rows;
  std::vector<Stretch> parts;  // of `rows`
};

// The groups of all sets, one set after another. Each step throws Error if a value fails.
struct ReportRows {
  // Merges and stacks the groups. Throws Error if there are too many.
  ReportRows(const ReportPlan& plan, std::vector<Groups> scanned);

  // Leaves just these rows.
  void Keep(std::span<const uint32_t> kept);
  void AddWindows(const Report& report);
  // After that, of one of the report's windows.
  const Ordering& OrderingOf(const Window& window) const;

  std::vector<Vector> inputs;  // as the query's clauses number them
  size_t rows = 0;
  std::vector<Merger> mergers;  // by level
  std::vector<Ordering> orderings;
};

// The result, from the exact groups of each scan.
Answer ExactReport(const ReportPlan& plan, std::vector<Groups> scanned, bool with_intervals);

}  // namespace circa::reports
