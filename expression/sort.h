#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/vector.h"

namespace circa {

struct SortColumn {
  const Vector* values = nullptr;
  bool descending = false;
  bool nulls_first = false;
};

// The first `limit` of `rows` rows in SQL's order of `columns`. Ties keep their order.
// Large inputs use the threads of the calling oneTBB arena.
std::vector<uint32_t> SortRows(std::span<const SortColumn> columns, size_t rows, size_t limit);

}  // namespace circa
