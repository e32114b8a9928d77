// MaskFold's work for extremes and quantiles of a plain column: comparing on the planes, from the
// top, leaves few rows to decode.
#include "kernels/reduce.h"
#include "runtime/aggregate/fold.h"

namespace circa {
namespace {

uint64_t BitsAt(const Vector& values, size_t row) {
  return IsReal(values.type) ? OrderedBits(values.reals[row]) : OrderedBits(values.integers[row]);
}

}  // namespace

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
  for (size_t row = 0; row < count; ++row) best = std::max(best, BitsAt(values, row) ^ cell.flip);
}

void MaskFold::AddQuantile(const SelectedTile& selected, size_t index, Partial& partial) {
  const Measure& measure = selected.plan.measures.list[index];
  const QuantileCells& cells = *measure.quantile;
  const std::vector<Bracket>& brackets = (*selected.brackets)[index];
  Tile& tile = selected.tile;
  const size_t blocks = tile.blocks();
  parts_.resize(groups_.size());
  Mask all_inside;
  all_inside.Clear(blocks);
  size_t count = 0;
  for (size_t i = 0; i < groups_.size(); ++i) {
    const Bracket bracket = brackets[groups_[i].packed];
    uint64_t* group = partial.Group(slots_[i]);
    Mask& inside = parts_[i].rows;
    const Mask& kept = selected.kept[index] != nullptr ? *selected.kept[index] : selected.rows;
    const size_t values = CombineMasks(MaskOp::kAnd, groups_[i].rows, kept, blocks, inside);
    if (measure.count.place != 0) group[measure.count.place] += values;
    Mask outside;
    group[cells.below.place] +=
        tile.SelectBeyond(measure.column, bracket.first, false, inside, outside);
    CombineMasks(MaskOp::kAndNot, inside, outside, blocks, inside);
    tile.SelectBeyond(measure.column, bracket.last, true, inside, outside);
    parts_[i].count = CombineMasks(MaskOp::kAndNot, inside, outside, blocks, inside);
    if (bracket.first == bracket.last) {
      group[cells.first.count.place] += std::exchange(parts_[i].count, 0);
      group[cells.first.bits.place] = bracket.first;
    } else {
      count = CombineMasks(MaskOp::kOr, all_inside, inside, blocks, all_inside);
    }
  }
  if (count == 0) return;

  selected.batch.Choose(all_inside, count, true);
  const Vector& values = selected.batch.Values(measure.node);
  ValueList& list = partial.List(cells.list);
  for (size_t i = 0; i < groups_.size(); ++i) {
    if (parts_[i].count == 0) continue;
    const Bracket bracket = brackets[groups_[i].packed];
    uint64_t* group = partial.Group(slots_[i]);
    Mask scratch;
    const Mask* rows =
        parts_[i].count == count ? nullptr : &selected.batch.ToBatch(parts_[i].rows, scratch);
    ForChosenRows({rows, parts_[i].count}, [&](size_t row) {
      AddInsideBracket(cells, bracket, BitsAt(values, row), slots_[i], group, list);
    });
  }
}

}  // namespace circa
