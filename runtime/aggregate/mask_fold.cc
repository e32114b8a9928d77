#include <algorithm>
#include <bit>

#include "kernels/bit_serial.h"
#include "kernels/reduce.h"
#include "runtime/aggregate/fold.h"
#include "runtime/aggregate/statistics.h"
#include "stats/moments.h"

namespace circa {
namespace {

// Whether a measure needs no decoded values in this tile.
bool RunsOnPlanes(const SelectedTile& selected, const Measure& measure, bool in_sample) {
  if (measure.argument == nullptr) return true;
  if (measure.column < 0 || measure.min || measure.max || measure.Powers(in_sample) > 0)
    return false;
  const ColumnChunk& chunk = selected.tile.chunk(measure.column);
  return !measure.sum || (chunk.codes.width <= kMaxSummedPlanes &&
                          SumsAsCodes(chunk, selected.plan.program[measure.node]));
}

size_t FirstRow(const Mask& mask) {
  size_t word = 0;
  while (mask.words[word] == 0) ++word;
  return word * 64 + std::countr_zero(mask.words[word]);
}

template <typename T>
void AddValues(const Measure& measure, const T* values, const Mask& rows, size_t size, size_t count,
               int powers, uint64_t* group) {
  if (measure.sum) {
    if constexpr (std::is_same_v<T, double>) {
      measure.AddReal(group, SumSelected(values, rows, size));
    } else {
      measure.AddInteger(group, SumSelected(values, rows, size));
    }
  }
  for (const auto& cell : {measure.min, measure.max}) {
    if (!cell) continue;
    group[cell->place] =
        std::max(group[cell->place], LargestSelected(values, rows, size, cell->flip));
  }
  if (powers == 0) return;
  auto moments = LoadCell<Moments>(group + measure.moments->place);
  if (moments.count == 0) moments.pivot = static_cast<double>(values[FirstRow(rows)]);
  const PowerSums sums = SumPowers(values, rows, size, moments.pivot, powers);
  moments.count += static_cast<double>(count);
  for (int k = 0; k < powers; ++k) moments.sums[k] += sums[k];
  StoreCell(group + measure.moments->place, moments);
}

}  // namespace

void SplitIntoGroups(const AggregatePlan& plan, Tile& tile, const Mask& rows, size_t count,
                     Buffer<GroupMask>& groups) {
  const size_t blocks = tile.blocks();
  const SegmentKeys& keys = plan.keys[tile.segment()];
  groups.reserve(2 * static_cast<size_t>(keys.candidates) + 1);
  groups.resize(1);
  groups[0] = {rows, 0, count};
  for (size_t key = 0; key < keys.choices.size(); ++key) {
    const auto& choices = keys.choices[key];
    // Each choice but the last takes its rows out of the groups so far, which then have the last.
    const size_t whole = groups.size();
    for (size_t choice = 0; choice + 1 < choices.size(); ++choice) {
      Mask chosen;
      tile.Select(plan.grouping.keys[key].column, choices[choice].codes, rows, chosen);
      for (size_t i = 0; i < whole; ++i) {
        GroupMask& part = groups.emplace_back();
        part.packed = groups[i].packed + choices[choice].packed;
        part.count = CombineMasks(MaskOp::kAnd, groups[i].rows, chosen, blocks, part.rows);
        if (part.count == 0) {
          groups.pop_back();
        } else {
          groups[i].count =
              CombineMasks(MaskOp::kAndNot, groups[i].rows, chosen, blocks, groups[i].rows);
        }
      }
    }
    for (size_t i = 0; i < whole; ++i) groups[i].packed += choices.back().packed;
    std::erase_if(groups, [](const GroupMask& group) { return group.count == 0; });
  }
}

bool MaskFold::Suits(const SelectedTile& selected, bool in_sample) {
  const SegmentKeys& keys = selected.plan.keys[selected.tile.segment()];
  if (!keys.has_choices) return false;
  // Cycles for a block. They are the same for every target, since the choice orders real sums.
  const double density =
      static_cast<double>(selected.count) / static_cast<double>(selected.tile.rows());
  double per_group = 25;
  double by_rows = 150 + 700 * density;
  for (const Measure& measure : selected.plan.measures.list) {
    if (!measure.needs_values()) continue;
    const double cells = (measure.sum ? 1 : 0) + (measure.min ? 1 : 0) + (measure.max ? 1 : 0) +
                         measure.Powers(in_sample);
    by_rows += 600 * cells * density;
    if (RunsOnPlanes(selected, measure, in_sample)) {
      const int width = selected.tile.chunk(measure.column).codes.width;
      per_group += width;
      by_rows += 10 * width;
    } else if (measure.fits_lanes) {
      per_group += 5 + 50 * cells * density;
    } else {
      return false;
    }
  }
  return keys.candidates == 1 || keys.candidates * per_group < by_rows;
}

void MaskFold::Add(const SelectedTile& selected, Partial& partial) {
  SplitIntoGroups(selected.plan, selected.tile, selected.rows, selected.count, groups_);
  slots_.clear();
  for (const GroupMask& group : groups_) {
    slots_.push_back(partial.Find(group.packed));
    *partial.Group(slots_.back()) += group.count;
  }
  const std::vector<Measure>& measures = selected.plan.measures.list;
  const bool in_sample = partial.layout().is_sample;
  bool needs_lanes = false;
  bool may_fail = false;
  for (size_t i = 0; i < measures.size(); ++i) {
    if (RunsOnPlanes(selected, measures[i], in_sample)) {
      AddPlanes(selected, i, partial);
    } else {
      needs_lanes = true;
      may_fail = may_fail || selected.plan.program[measures[i].node].may_fail;
    }
  }
  if (!needs_lanes) return;
  selected.batch.Choose(selected.rows, selected.count, may_fail);
  if (selected.batch.is_compact()) {
    Mask scratch;
    for (GroupMask& group : groups_) {
      if (groups_.size() == 1) {
        group.rows.Fill(group.count);
      } else {
        group.rows = selected.batch.ToBatch(group.rows, scratch);
      }
    }
  }
  for (size_t i = 0; i < measures.size(); ++i) {
    if (!RunsOnPlanes(selected, measures[i], in_sample)) AddLanes(selected, i, partial);
  }
}

void MaskFold::AddPlanes(const SelectedTile& selected, size_t measure_index, Partial& partial) {
  const Measure& measure = selected.plan.measures.list[measure_index];
  const Mask* kept = selected.kept[measure_index];
  Tile& tile = selected.tile;
  Mask narrowed;
  for (size_t i = 0; i < groups_.size(); ++i) {
    const Mask& rows = kept == nullptr ? groups_[i].rows : narrowed;
    const size_t count = kept == nullptr ? groups_[i].count
                                         : CombineMasks(MaskOp::kAnd, groups_[i].rows, *kept,
                                                        tile.blocks(), narrowed);
    uint64_t* group = partial.Group(slots_[i]);
    if (measure.count.place != 0) group[measure.count.place] += count;
    if (measure.sum && count > 0) {
      measure.AddCodes(group, tile.chunk(measure.column), count,
                       SumCodes(tile.Codes(measure.column), rows));
    }
  }
}

void MaskFold::AddLanes(const SelectedTile& selected, size_t measure_index, Partial& partial) {
  const Measure& measure = selected.plan.measures.list[measure_index];
  Batch& batch = selected.batch;
  const Vector& values = batch.Values(measure.node);
  Mask scratch;
  const Mask* kept = KeptInBatch(selected, measure_index, scratch);
  const int powers = measure.Powers(partial.layout().is_sample);
  Mask narrowed;
  for (size_t i = 0; i < groups_.size(); ++i) {
    const Mask& rows = kept == nullptr ? groups_[i].rows : narrowed;
    const size_t count = kept == nullptr ? groups_[i].count
                                         : CombineMasks(MaskOp::kAnd, groups_[i].rows, *kept,
                                                        batch.blocks(), narrowed);
    uint64_t* group = partial.Group(slots_[i]);
    if (measure.count.place != 0) group[measure.count.place] += count;
    if (count == 0 || !measure.needs_values()) continue;
    if (IsReal(values.type)) {
      AddValues(measure, values.reals.data(), rows, batch.size(), count, powers, group);
    } else {
      AddValues(measure, values.integers.data(), rows, batch.size(), count, powers, group);
    }
  }
}

}  // namespace circa
