// The two ways to add the selected rows of a tile to their groups.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/aggregate/partial.h"
#include "runtime/scan/batch.h"
#include "storage/tile.h"

namespace circa {

struct SelectedTile {
  const AggregatePlan& plan;
  Tile& tile;
  Batch& batch;
  const Mask& rows;
  size_t count;
  // For each measure, the selected rows that pass its FILTER and, in a plain column, are not NULL.
  // Null where that is all of them.
  std::span<const Mask* const> kept;
};

// The rows of the batch that count for a measure: `scratch`, another mask, or null for all.
const Mask* KeptInBatch(const SelectedTile& selected, size_t measure, Mask& scratch);

// The rows of one tile that belong to one group.
struct GroupMask {
  Mask rows;
  uint64_t packed;
  size_t count;
};

// Splits `rows` by the choices of the tile's segment, and leaves out empty groups.
void SplitIntoGroups(const AggregatePlan& plan, Tile& tile, const Mask& rows, size_t count,
                     Buffer<GroupMask>& groups);

// For few groups: each is a mask, under which planes are counted or lanes are added.
class MaskFold {
 public:
  // Whether it applies to the tile, and is expected to beat RowFold.
  static bool Suits(const SelectedTile& selected, bool in_sample);
  void Add(const SelectedTile& selected, Partial& partial);

 private:
  void AddPlanes(const SelectedTile& selected, size_t measure, Partial& partial);
  void AddLanes(const SelectedTile& selected, size_t measure, Partial& partial);

  Buffer<GroupMask> groups_;
  std::vector<size_t> slots_;
};

// For any groups: each row finds its group's slot, and is added there.
class RowFold {
 public:
  void Add(const SelectedTile& selected, Partial& partial);

 private:
  KeyWriter key_writer_;
};

}  // namespace circa
