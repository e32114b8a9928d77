// What grouping sets and window functions add to an aggregation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "planner/bound_query.h"

namespace circa {

// Places in BoundQuery::keys.
using KeyList = std::vector<int>;

// The rows that a window function reads, by their distance from the current row. An end that is
// absent is that of the partition.
struct WindowFrame {
  std::optional<int64_t> first;
  std::optional<int64_t> last = 0;
  bool takes_peers = true;  // as RANGE does. Its distances are 0
};

enum class WindowKind : uint8_t { kAggregate, kFirstValue, kLastValue, kRank, kDenseRank };

// Its expressions read the keys, the aggregates and the groupings. lag and lead are the first value
// of a frame of one row, and row_number is a running count.
struct Window {
  WindowKind kind = WindowKind::kAggregate;
  AggregateFunction function = AggregateFunction::kCount;  // or a sum, an average or an extreme
  ExpressionPtr argument;       // as in Aggregate, but null only for a rank
  ExpressionPtr fallback;       // the first or last value of an empty frame; null for other kinds
  std::vector<OrderKey> order;  // the keys of PARTITION BY, then those of ORDER BY
  size_t partition_keys = 0;
  WindowFrame frame;
  Type type;

  std::vector<ExpressionPtr> Expressions() const;
};

// The groups of all sets are the rows of the report. HAVING reads their keys, their aggregates and
// then the groupings. The outputs and the order may also read the windows, which come last and see
// the rows that HAVING keeps.
struct Report {
  std::vector<KeyList> sets;       // at least one, each ascending; they may repeat
  std::vector<KeyList> groupings;  // the arguments of each GROUPING(…), which is a BIGINT
  std::vector<Window> windows;
};

// The inputs of a query with a report at which these start.
size_t FirstGrouping(const BoundQuery& query);
size_t FirstWindow(const BoundQuery& query);

}  // namespace circa
