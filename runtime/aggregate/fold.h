// The two ways to add the selected rows of a tile to their groups.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/aggregate/partial.h"
#include "runtime/aggregate/quantile_fold.h"
#include "runtime/scan/batch.h"
#include "storage/tile.h"

namespace circa {

struct SelectedTile {
  const AggregatePlan& plan;
  Tile& tile;
  Batch& batch;
  const Mask& rows;
  size_t count;
  // For each measure, the selected rows that pass its FILTER and have no NULL in a strict column.
  // Null where that is all of them.
  std::span<const Mask* const> kept;
  const Brackets* brackets;  // may be null

  std::span<const Bracket> BracketsOf(size_t measure) const {
    return brackets != nullptr ? (*brackets)[measure] : std::span<const Bracket>();
  }
};

// The rows of the batch that count for a measure: `scratch`, another mask, or null for all.
const Mask* KeptInBatch(const SelectedTile& selected, size_t measure, Mask& scratch);

// The slot of each row of the batch, whose group it adds if need be: `found`, or the batch's keys.
const int64_t* FindSlots(const Grouping& grouping, Batch& batch, KeyWriter& writer,
                         Partial& partial, int64_t* found);

// The rows of one tile that belong to one group.
struct GroupMask {
  Mask rows;
  uint64_t packed;
  size_t count;
};

// Keys that planes cannot tell apart become masks too, if there are at most this many packed ones.
inline constexpr size_t kMostComputedGroups = 32;

// Splits `rows` by the choices of the tile's segment, or else by computing their keys, which spoils
// the batch. It leaves out empty groups.
void SplitIntoGroups(const AggregatePlan& plan, Tile& tile, Batch& batch, const Mask& rows,
                     size_t count, Buffer<GroupMask>& groups);

// Which of the two ways suits a segment.
struct FoldWeights {
  using HasBrackets = std::function<bool(size_t measure)>;

  void Weigh(const AggregatePlan& plan, size_t segment, const ChunkOf& chunk_of, bool in_sample,
             const HasBrackets& has_brackets);
  // Where that share of a tile's rows is selected.
  bool PrefersMasks(double density) const {
    return by_masks[0] + by_masks[1] * density < by_rows[0] + by_rows[1] * density;
  }

  std::vector<uint8_t> on_planes;  // by measure: whether under masks it needs no decoded values
  // The cycles for a block, as a fixed part and a part that grows with the density.
  std::array<double, 2> by_masks{};
  std::array<double, 2> by_rows{};
};

// For few groups: each is a mask, under which planes are counted or lanes are added.
class MaskFold {
 public:
  // Whether it applies to the tile, and is expected to beat RowFold.
  bool Suits(const SelectedTile& selected, bool in_sample);
  // Splits the tile that it suits, and adds what needs no decoded values. False if that was all.
  bool AddPlanes(const SelectedTile& selected, Partial& partial);
  // Adds the rest, for the part of that tile that starts at its block `first`.
  void AddLanes(const SelectedTile& part, size_t first, Partial& partial);

 private:
  // Counts each group's rows that are also in `kept`, and calls `add(cells, rows, count)` on them.
  template <typename Add>
  void ForGroups(std::span<const GroupMask> groups, const Measure& measure, const Mask* kept,
                 size_t blocks, Partial& partial, const Add& add) const;
  void AddMeasure(const SelectedTile& part, size_t index, Partial& partial);
  static void AddExtreme(const SelectedTile& selected, const Measure& measure, const Cell& cell,
                         const Mask& rows, uint64_t* group);
  void AddQuantile(const SelectedTile& selected, size_t index, Partial& partial);

  std::optional<size_t> segment_;
  FoldWeights weights_;  // for that segment

  Buffer<GroupMask> groups_;
  Buffer<GroupMask> parts_;  // of the same groups, as rows of the batch
  std::vector<size_t> slots_;
  // The integer sums that take all of a group's rows, and so are added under its mask together.
  std::vector<const Measure*> shared_;
  std::vector<const int64_t*> shared_values_;
  std::vector<int64_t> sums_;
};

// For any groups: each row finds its group's slot, and is added there.
class RowFold {
 public:
  void Add(const SelectedTile& selected, Partial& partial);
  // Must follow the last Add to a partial.
  void Flush(Partial& partial);

 private:
  KeyWriter key_writer_;
  // Rows of one group would wait for each other's updates, so they take turns over copies of a
  // small state.
  std::vector<Partial> copies_;
  size_t rows_added_ = 0;
};

}  // namespace circa
