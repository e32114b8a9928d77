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

// The segments from here on are so few that an append may merge them with its own rows.
inline size_t FirstUnsettled(const Table& table) {
  size_t first = table.segments.size();
  uint64_t rows = 0;
  for (size_t i = first; i-- > 0 && (rows += table.segments[i]->rows) < kSegmentRows;) {
    if (!table.segments[i]->is_head) first = i;
  }
  return first;
}

}  // namespace circa
