#include "runtime/aggregate/aggregate_plan.h"

#include <algorithm>

#include "runtime/aggregate/statistics.h"

namespace circa {

std::vector<int> ColumnsReadBy(const BoundQuery& query) {
  std::vector<ExpressionPtr> read = query.keys;
  read.push_back(query.filter);
  for (const Aggregate& aggregate : query.aggregates)
    read.insert(read.end(), {aggregate.argument, aggregate.filter});
  return InputsOfAll(std::move(read));
}

AggregatePlan::AggregatePlan(const BoundQuery& bound_query, const Table& table)
    : query(bound_query),
      program(table),
      filter(query.filter, program),
      grouping(query.keys, program),
      measures(query.aggregates, query.budget.method, grouping, program),
      keys(grouping, filter, program),
      columns(ColumnsReadBy(query)) {
  for (size_t i = 0; i < table.segments.size(); ++i) {
    const Segment& segment = *table.segments[i];

    if (filter.VerdictOn(i) == Verdict::kNone) continue;
    if (StatisticsSuffice(*this, i)) {
      summarised.push_back(i);
      continue;
    }
    scanned.push_back({i, 0, segment.blocks()});
    scanned_rows += segment.rows;
    reads_simulated = reads_simulated || std::ranges::any_of(columns, [&](int column) {
                        return segment.columns[column].is_simulated;
                      });
    reads_text = reads_text || std::ranges::any_of(columns, [&](int column) {
                   return segment.columns[column].encoding == Encoding::kText;
                 });
  }
}

}  // namespace circa
