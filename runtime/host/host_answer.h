// Makes an ordinary result of what a host engine answered.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/time_zone.h"
#include "circa/result.h"

namespace circa {

// What Arrow does not say of a column.
struct HostColumn {
  std::string name;
  bool is_huge = false;     // its decimals, or those in its lists, are HUGEINT
  bool has_limits = false;  // it is followed by itself as `_lo` and `_hi`
};

// Consumes and releases `rows`, whose columns hold what a table can, intervals, or lists of those.
Result ImportHostAnswer(ArrowArrayStream* rows, std::span<const HostColumn> columns,
                        const TimeZone& zone);

// What EXPLAIN lists for a query that goes to a host.
Result ExplainHandOver(std::string_view reason);

}  // namespace circa
