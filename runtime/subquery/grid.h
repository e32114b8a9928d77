// The samples of two queries on one table share its shuffle, so the interval of one must not shape
// the other freely. Snapped to a grid, it is one of few that could hold the truth, and a union
// bound covers the outer queries of them all.
#pragma once

#include "expression/range.h"

namespace circa::subquery {

struct Snapped {
  ValueRange range;  // contains the original
  // For any value, these add up to at most 1 over all snapped ranges that hold it.
  double share = 0;
};

Snapped SnapToGrid(const ValueRange& range);

}  // namespace circa::subquery
