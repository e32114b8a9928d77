// Undoes the shuffle of a run's rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "runtime/fetch_rows.h"
#include "storage/tile.h"

namespace circa {

// Some rows of one segment.
struct ChosenRows {
  ChosenRows(const Table& table, size_t segment_index)
      : segment(*table.segments[segment_index]), index(static_cast<uint32_t>(segment_index)) {}

  // Each tile at most once.
  void Add(const Tile& tile, RowChoice rows);

  const Segment& segment;
  uint32_t index;
  Buffer<uint64_t> bits;  // by position; empty until there is a row
  size_t count = 0;
};

// The first `limit` rows of a body and its head, or of either, in the order of their loading.
Buffer<RowId> InInputOrder(std::span<const ChosenRows> run, uint64_t limit);

}  // namespace circa
