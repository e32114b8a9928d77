#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "base/vector.h"
#include "runtime/scan/program.h"

namespace circa {

// Without default values, so that a buffer of many is not cleared.
struct RowId {
  uint32_t segment;
  uint32_t position;

  auto operator<=>(const RowId&) const = default;
};

struct FetchedRows {
  std::vector<Vector> columns;  // which own their texts
  uint64_t bytes = 0;           // of stored data
};

// The values of `nodes` in distinct rows, in their given order, on the threads of the calling
// arena. `columns` are all that the nodes read.
FetchedRows FetchRows(const Program& program, std::span<const int> nodes,
                      std::span<const int> columns, std::span<const RowId> rows);

}  // namespace circa
