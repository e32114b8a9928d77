#include <algorithm>
#include <bit>

#include "kernels/bit_serial.h"
#include "kernels/reduce.h"
#include "runtime/aggregate/fold.h"

#include "stats/moments.h"

namespace circa {
namespace {

size_t FirstRow(const Mask& mask) {
  size_t word = 0;
  while (mask.words[word] == 0) ++word;
  return word * 64 + std::countr_zero(mask.words[word]);
}

// Everything but the sum.
template <typename T>
void AddValues(const Measure& measure, const T* values, const Mask& rows, size_t size, size_t count,
               int powers, uint64_t* group) {
  for (const auto* extreme : {&measure.min, &measure.max}) {
    const std::optional<Cell>& cell = *extreme;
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

void SplitByComputedKeys(const AggregatePlan& plan, Tile& tile, Batch& batch, const Mask& rows,
                         size_t count, Buffer<GroupMask>& groups) {
  const int node = plan.grouping.packed_node;
  batch.Choose(rows, count, plan.program[node].may_fail);
  std::array<Mask, kMostComputedGroups> masks;
  const auto ids = static_cast<size_t>(plan.grouping.ids);
  MasksOfIds(batch.Values(node).integers.data(), batch.size(), std::span(masks).first(ids));
  groups.clear();
  Mask scratch;
  for (size_t id = 0; id < ids; ++id) {
    GroupMask& group = groups.emplace_back();
    group.packed = id;
    group.count = CombineMasks(MaskOp::kAnd, rows, batch.ToTile(masks[id], scratch), tile.blocks(),
                               group.rows);
    if (group.count == 0) groups.pop_back();
  }
}

}  // namespace

void SplitIntoGroups(const AggregatePlan& plan, Tile& tile, Batch& batch, const Mask& rows,
                     size_t count, Buffer<GroupMask>& groups) {
  const size_t blocks = tile.blocks();
  const SegmentKeys& keys = plan.keys[tile.segment()];
  if (!keys.has_choices) return SplitByComputedKeys(plan, tile, batch, rows, count, groups);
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

// The figures are the same for every target, since the choice settles the order of real sums.
void FoldWeights::Weigh(const AggregatePlan& plan, size_t segment, const ChunkOf& chunk_of,
                        bool in_sample, const HasBrackets& has_brackets) {
  on_planes.clear();
  by_rows = {150, 700};
  if (!plan.keys[segment].has_choices &&
      !(plan.grouping.is_packed && plan.grouping.ids <= kMostComputedGroups)) {
    by_masks = {kInfinity, 0};
    return;
  }
  const double groups = plan.keys[segment].candidates;
  by_masks = {25 * groups, 0};
  if (!plan.keys[segment].has_choices)
    by_masks = {150 + 40 * static_cast<double>(plan.grouping.ids), 200};
  for (const Measure& measure : plan.measures.list) {
    const double searches = (measure.min ? 1 : 0) + (measure.max ? 1 : 0);
    const double cells = searches + measure.Powers(in_sample) + (measure.sum ? 1 : 0);
    const double gating = measure.plane_sum.gate() != nullptr ? 40 : 0;
    double decoding = 6 * gating;
    for (const int column : measure.strict_columns)
      decoding += 150 + 5 * chunk_of(column).codes.width;

    const double by_planes =
        groups * (30 * searches + gating + (measure.sum ? measure.plane_sum.Cost(chunk_of) : 0));
    const double by_lanes =
        (measure.feeds_another ? 0 : decoding) + 60 * groups * std::max(cells, 1.0);
    const bool is_known =
        measure.argument == nullptr || !measure.strict_columns.empty() || gating > 0;
    const bool can_search =
        measure.is_searchable && (!measure.quantile || has_brackets(on_planes.size()));
    on_planes.push_back(is_known && measure.Powers(in_sample) == 0 &&
                        ((searches == 0 && !measure.quantile) || can_search) &&
                        by_planes <= by_lanes);
    by_rows[1] += 600 * (measure.quantile ? 3 : cells);
    if (on_planes.back() != 0) {
      by_masks[0] += by_planes;
      by_rows[0] += measure.needs_values() ? decoding : 0;
    } else {
      by_masks[0] +=
          measure.fits_lanes && !(in_sample && measure.resampled) ? 5 * groups : kInfinity;
      by_masks[1] += 50 * cells * groups;
    }
  }
  if (groups == 1 && by_masks[0] < kInfinity) by_masks = {};
}

bool MaskFold::Suits(const SelectedTile& selected, bool in_sample) {
  const size_t segment = selected.tile.segment();
  if (std::exchange(segment_, segment) != segment) {
    const auto chunk_of = [&](int column) -> const ColumnChunk& {
      return selected.tile.chunk(column);
    };
    const auto has_brackets = [&](size_t measure) { return !selected.BracketsOf(measure).empty(); };
    weights_.Weigh(selected.plan, segment, chunk_of, in_sample, has_brackets);
  }
  return weights_.PrefersMasks(static_cast<double>(selected.count) /
                               static_cast<double>(selected.tile.rows()));
}

template <typename Add>
void MaskFold::ForGroups(std::span<const GroupMask> groups, const Measure& measure,
                         const Mask* kept, size_t blocks, Partial& partial, const Add& add) const {
  Mask narrowed;
  for (size_t i = 0; i < groups.size(); ++i) {
    size_t count = groups[i].count;
    if (kept != nullptr)
      count = CombineMasks(MaskOp::kAnd, groups[i].rows, *kept, blocks, narrowed);
    uint64_t* cells = partial.Group(slots_[i]);
    if (measure.count.place != 0) cells[measure.count.place] += count;
    if (count > 0 && measure.needs_values())
      add(cells, kept != nullptr ? narrowed : groups[i].rows, count);
  }
}

bool MaskFold::AddPlanes(const SelectedTile& selected, Partial& partial) {
  SplitIntoGroups(selected.plan, selected.tile, selected.batch, selected.rows, selected.count,
                  groups_);
  slots_.clear();
  for (const GroupMask& group : groups_) {
    slots_.push_back(partial.Find(group.packed));
    *partial.Group(slots_.back()) += group.count;
  }
  const auto chunk_of = [&](int column) -> const ColumnChunk& {
    return selected.tile.chunk(column);
  };
  for (size_t i = 0; i < weights_.on_planes.size(); ++i) {
    if (weights_.on_planes[i] == 0) continue;
    const Measure& measure = selected.plan.measures.list[i];
    if (measure.quantile) {
      AddQuantile(selected, i, partial);
      continue;
    }
    const bool is_narrow = measure.sum && measure.plane_sum.IsNarrow(chunk_of);
    ForGroups(groups_, measure, selected.kept[i], selected.tile.blocks(), partial,
              [&](uint64_t* cells, const Mask& rows, size_t count) {
                if (measure.min) AddExtreme(selected, measure, *measure.min, rows, cells);
                if (measure.max) AddExtreme(selected, measure, *measure.max, rows, cells);
                if (!measure.sum) return;
                if (is_narrow)
                  return measure.AddReal(cells, measure.plane_sum.InFloats(selected.tile, rows));
                measure.AddExact(
                    cells, measure.plane_sum.OfRows(selected.tile, selected.batch, rows, count));
              });
  }
  return std::ranges::count(weights_.on_planes, 0) > 0;
}

void MaskFold::AddLanes(const SelectedTile& part, size_t first, Partial& partial) {
  const std::vector<Measure>& measures = part.plan.measures.list;
  Batch& batch = part.batch;
  batch.Choose(part.rows, part.count, std::ranges::any_of(measures, [&](const Measure& measure) {
                 return measure.node >= 0 && part.plan.program[measure.node].may_fail;
               }));
  parts_.resize(groups_.size());
  Mask scratch;
  for (size_t i = 0; i < groups_.size(); ++i) {
    Mask& rows = parts_[i].rows;
    if (groups_.size() == 1 && batch.is_compact()) {
      rows.Fill(part.count);
    } else {
      (batch.is_compact() ? scratch : rows).Slice(groups_[i].rows, first, part.tile.blocks());
      batch.ToBatch(scratch, rows);
    }
    parts_[i].count = groups_.size() == 1 ? part.count : CountRows(rows, batch.blocks());
  }
  shared_.clear();
  shared_values_.clear();
  for (size_t i = 0; i < measures.size(); ++i) {
    if (weights_.on_planes[i] == 0) AddMeasure(part, i, partial);
  }
  sums_.resize(shared_.size());
  for (size_t i = 0; i < parts_.size() && !shared_.empty(); ++i) {
    if (parts_[i].count == 0) continue;
    part.tile.Tick();
    SumSelected(shared_values_, parts_[i].rows, batch.size(), sums_.data());
    for (size_t k = 0; k < sums_.size(); ++k)
      shared_[k]->AddInteger(partial.Group(slots_[i]), sums_[k]);
  }
}

void MaskFold::AddMeasure(const SelectedTile& part, size_t index, Partial& partial) {
  const Measure& measure = part.plan.measures.list[index];
  const Vector& values = part.batch.Values(measure.node);
  const size_t size = part.batch.size();
  const int powers = measure.Powers(partial.layout().is_sample);
  Mask scratch;
  const Mask* kept = KeptInBatch(part, index, scratch);
  const int64_t* integers = values.integers.data();
  if (measure.sum && !IsReal(values.type) && kept == nullptr) {
    shared_.push_back(&measure);
    shared_values_.push_back(integers);
  }
  ForGroups(parts_, measure, kept, part.batch.blocks(), partial,
            [&](uint64_t* cells, const Mask& rows, size_t count) {
              if (IsReal(values.type)) {
                part.tile.Tick();
                if (measure.sum)
                  measure.AddReal(cells, SumSelected(values.reals.data(), rows, size));
                return AddValues(measure, values.reals.data(), rows, size, count, powers, cells);
              }
              if (measure.sum && kept != nullptr) {
                int64_t sum = 0;
                SumSelected({&integers, 1}, rows, size, &sum);
                measure.AddInteger(cells, sum);
              }
              AddValues(measure, integers, rows, size, count, powers, cells);
            });
}

}  // namespace circa
