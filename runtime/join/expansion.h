// The exact many-to-many join: a table with a row for each pair of partners, and no columns yet.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/join/link.h"

namespace circa {

// What the run asks of the pairs.
struct PairDemand {
  uint64_t wanted = UINT64_MAX;  // any beyond so many may be left out
  // Whether that many are to be shuffled. Only then may they be sampled, but they take longer to
  // read.
  std::function<bool(uint64_t)> shuffles;
};

struct Expansion {
  // Pairs each row of `table` that passes `filter` with every place of `index` whose key equals its
  // `probes`. If `is_outer`, a row with no partner stays once. Throws Error if it would not fit the
  // memory limit.
  Expansion(const std::shared_ptr<const Table>& table, const ExpressionPtr& filter,
            const std::vector<ExpressionPtr>& probes, const std::shared_ptr<const KeyIndex>& index,
            bool is_outer, const PairDemand& demand, DerivedCache& cache);

  std::shared_ptr<const Table> pairs;
  Link left;
  Link right;
};

}  // namespace circa
