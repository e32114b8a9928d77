// The exact many-to-many join: a table with a row for each pair of partners, and no columns yet.
#pragma once

#include <memory>
#include <vector>

#include "runtime/join/link.h"

namespace circa {

struct Expansion {
  // Pairs each row of `table` that passes `filter` with every place of `index` whose key equals its
  // `probes`. If `is_outer`, a row with no partner stays once. Only if `is_shuffled` may the result
  // be sampled. Throws Error if it would not fit the memory limit.
  Expansion(const std::shared_ptr<const Table>& table, const ExpressionPtr& filter,
            const std::vector<ExpressionPtr>& probes, const std::shared_ptr<const KeyIndex>& index,
            bool is_outer, bool is_shuffled, DerivedCache& cache);

  std::shared_ptr<const Table> pairs;
  Link left;
  Link right;
};

}  // namespace circa
