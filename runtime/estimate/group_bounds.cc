#include "runtime/estimate/group_bounds.h"

#include "base/paced.h"

namespace circa {

std::vector<GroupBounds> ExactBounds(std::span<const Vector> inputs, size_t rows) {
  std::vector<GroupBounds> groups(rows, {.is_exact = true});
  PacedFor(rows, [&](size_t row) {
    for (const Vector& column : inputs) groups[row].inputs.push_back(RangeOfValue(column.At(row)));
  });
  return groups;
}

}  // namespace circa
