#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "planner/report/report.h"

namespace circa::reports {

// Whether a window or a LIMIT lets one row depend on the aggregates of any other.
bool AreRowsLinked(const BoundQuery& query);

// The keys of the scans that a report takes. Each of its sets is within one of them.
// Throws Error if they are too many.
std::vector<KeyList> ChooseScans(const BoundQuery& query);

// Subtotals of many sampled groups are far less precise than a sample of their own, and lack the
// groups that it does not follow. Under a limit that may rule out the exact answer, this adds scans
// for the coarsest such sets, as many as the limit is worth. Those with fewer groups come first.
std::vector<KeyList> AddCoarseScans(const BoundQuery& query, std::vector<KeyList> scans);

// The first of `scans` that gives a set's groups.
size_t ScanFor(const BoundQuery& query, const KeyList& set, std::span<const KeyList> scans);

// The groups by some keys, which a scan finds or which are merged from those of an earlier level.
struct LevelPlan {
  KeyList keys;
  std::optional<size_t> source;
};

// The other aggregates, of the same argument and filter, that merging one takes.
struct Ingredients {
  size_t count = 0;     // for an average or a variance
  size_t sum = 0;       // for an average
  size_t mean = 0;      // for a variance
  size_t variance = 0;  // its var_pop
};

// How the rows of a report come from its scans. Immutable.
struct ReportPlan {
  ReportPlan(BoundQuery report_query, std::span<const KeyList> scan_keys);

  const Report& report() const { return *query.report; }

  BoundQuery query;
  size_t scans = 0;
  std::vector<LevelPlan> levels;  // the scans come first
  std::vector<size_t> level_of_set;
  // The query's own, then the count of rows under GROUPS ABOVE or a limit, then what merging takes.
  std::vector<Aggregate> aggregates;
  std::vector<Ingredients> ingredients;  // by aggregate, if any level is merged
  std::optional<size_t> row_count;
};

// The most groups of each scan that can be bounded in a tenth of the query's time.
size_t GroupsInTime(const ReportPlan& plan);

}  // namespace circa::reports
