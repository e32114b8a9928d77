#pragma once

#include <cmath>
#include <cstdint>

#include "base/bounds.h"
#include "planner/bound_query.h"

namespace circa {

// The most rows that a query may read, whose largest table has `rows`. Infinite without a limit.
inline double RowLimit(const Budget& budget, uint64_t rows) {
  // The product may round to just below the whole number that was meant.
  if (budget.row_share)
    return std::floor(*budget.row_share * static_cast<double>(rows) * (1 + 1e-15));
  return budget.rows ? static_cast<double>(*budget.rows) : kInfinity;
}

}  // namespace circa
