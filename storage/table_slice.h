#pragma once

#include <cstddef>
#include <memory>

#include "storage/table.h"

namespace circa {

// The segments from `begin` up to `end`. It keeps nothing else of the snapshot alive.
inline std::shared_ptr<const Table> SliceOf(const Table& table, size_t begin, size_t end) {
  auto slice = std::make_shared<Table>(table.name, table.fields);
  slice->segments.assign(table.segments.data() + begin, table.segments.data() + end);
  for (const auto& segment : slice->segments) slice->rows += segment->rows;
  return slice;
}

}  // namespace circa
