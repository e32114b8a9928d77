// MaskFold's work for extremes and quantiles of a plain column: comparing on the planes, from the
// top, leaves few rows to decode.
#include "kernels/reduce.h"
#include "runtime/aggregate/fold.h"

namespace circa {

void MaskFold::AddExtreme(const SelectedTile& selected, const Measure& measure, const Cell& cell,
                          const Mask& rows, uint64_t* group) {
  Tile& tile = selected.tile;
  uint64_t& best = group[cell.place];
  Mask beyond;
  const size_t count =
      tile.SelectBeyond(measure.column, best ^ cell.flip, cell.flip == 0, rows, beyond);
  if (count == 0) return;
  selected.batch.Choose(beyond, count, true);
  const Vector& values = selected.batch.Values(measure.node);
  beyond.Fill(count);
  best = std::max(best, IsReal(values.type)
                            ? LargestSelected(values.reals.data(), beyond, count, cell.flip)
                            : LargestSelected(values.integers.data(), beyond, count, cell.flip));
}

// Compares once, with a bracket around those of all the groups. The rows inside it find their own.
void MaskFold::AddQuantile(const SelectedTile& selected, size_t index, Partial& partial) {
  const Measure& measure = selected.plan.measures.list[index];
  const QuantileCells& cells = *measure.quantile;
  const std::span<const Bracket> brackets = selected.BracketsOf(index);
  Tile& tile = selected.tile;
  const size_t blocks = tile.blocks();
  Bracket hull = brackets[groups_[0].packed];
  for (const GroupMask& group : groups_) {
    hull = {std::min(hull.first, brackets[group.packed].first),
            std::max(hull.last, brackets[group.packed].last)};
  }
  const Mask& values = selected.kept[index] != nullptr ? *selected.kept[index] : selected.rows;
  Mask below;
  Mask inside;
  Mask scratch;
  tile.SelectBeyond(measure.column, hull.first, false, values, below);
  CombineMasks(MaskOp::kAndNot, values, below, blocks, inside);
  tile.SelectBeyond(measure.column, hull.last, true, inside, scratch);
  const size_t count = CombineMasks(MaskOp::kAndNot, inside, scratch, blocks, inside);
  for (size_t i = 0; i < groups_.size(); ++i) {
    uint64_t* group = partial.Group(slots_[i]);
    const auto rows_in = [&](const Mask& mask) {
      return CombineMasks(MaskOp::kAnd, groups_[i].rows, mask, blocks, scratch);
    };
    if (measure.count.place != 0) group[measure.count.place] += rows_in(values);
    group[cells.below.place] += rows_in(below);
    if (hull.first != hull.last) continue;
    group[cells.first.count.place] += rows_in(inside);
    group[cells.first.bits.place] = hull.first;
  }
  if (count == 0 || hull.first == hull.last) return;
  Batch& batch = selected.batch;
  batch.Choose(inside, count, true);
  const int64_t* keys = batch.Values(selected.plan.grouping.packed_node).integers.data();
  AddQuantileRows(measure, brackets, batch.Values(measure.node), nullptr, keys, partial);
}

}  // namespace circa
