// Picks the most frequent values of each group from the counts of all its values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/bounds.h"
#include "circa/budget.h"
#include "runtime/aggregate/group_index.h"

namespace circa::top {

// Numbers groups from 0 in the order in which they first appear, over all its calls.
class GroupNumbers {
 public:
  // One for each row. Without keys all are 0.
  std::vector<uint32_t> Of(std::span<const Vector* const> keys, size_t rows);

 private:
  GroupIndex index_{0};
};

// Each row stands for one value in one group.
class Ranking {
 public:
  // It ranks the groups below `group_count`, and passes over the rows of any others.
  Ranking(std::span<const uint32_t> groups, size_t group_count, const Vector& values,
          std::span<const int64_t> counts, size_t top);

  // At most `top` rows: the most frequent first, and of those that tie the least value.
  std::span<const uint32_t> Leaders(size_t group) const;

  // Given bounds on each row's count: whether the leaders are surely the right ones,
  bool IsProven(std::span<const Bounds> counts) const;
  // and whether their counts are precise enough. It takes no account of OF MAX.
  bool IsPrecise(std::span<const Bounds> counts, const ErrorBudget& error) const;

 private:
  std::span<const uint32_t> RowsOf(size_t group) const;

  size_t top_;
  std::vector<uint32_t> rows_;    // by group, and within each the leaders first
  std::vector<uint32_t> starts_;  // of each group in `rows_`, and then the end
};

}  // namespace circa::top
