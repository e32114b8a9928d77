#include <algorithm>
#include <bit>

#include "kernels/bit_serial.h"
#include "kernels/reduce.h"
#include "kernels/squares.h"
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

// Whether its moments only tell a sample how its sum varies.
bool HasSquares(const Measure& measure, bool in_sample) {
  return in_sample && measure.moments && !measure.has_variance;
}

// Adds the first two powers, around the group's own pivot.
void AddSquares(const Measure& measure, const Moments& more, uint64_t* group) {
  auto moments = LoadCell<Moments>(group + measure.moments->place);
  if (moments.count == 0) moments.pivot = more.pivot;
  const double shift = more.pivot - moments.pivot;
  const double offsets = more.sums[0] + shift * more.count;
  moments.count += more.count;
  moments.sums[0] += offsets;
  moments.sums[1] += more.sums[1] + shift * (more.sums[0] + offsets);
  StoreCell(group + measure.moments->place, moments);
}

// Adds a measure that HasSquares to several groups in each pass over its values. It leaves a sum of
// integers to its caller.
template <typename T>
class SquaresPass {
 public:
  SquaresPass(const Measure& measure, const T* values, const SelectedTile& part)
      : measure_(measure), values_(values), part_(part) {}

  // Unless `lasts`, the mask may change before Flush.
  void Add(uint64_t* cells, const Mask& rows, size_t count, bool lasts) {
    if (!lasts) copies_[size_].Slice(rows, 0, part_.batch.blocks());
    masks_[size_] = lasts ? &rows : &copies_[size_];
    groups_[size_] = {cells, count};
    if (++size_ == kMasksPerPass) Flush();
  }

  void Flush() {
    // Of the squares: at least their rounding, and the least that may be left once the mean is out.
    constexpr double kRounding = 1e-12;
    constexpr double kLeastScatter = 1e-6;
    if (size_ == 0) return;
    part_.tile.Tick();
    std::array<SumAndSquares<double>, kMasksPerPass> found;
    SumSquaredValues(values_, std::span(masks_).first(size_), part_.batch.size(), found.data());
    for (size_t i = 0; i < size_; ++i) {
      const auto [cells, count] = groups_[i];
      const auto [sum, squares] = found[i];
      if constexpr (std::is_same_v<T, double>) measure_.AddReal(cells, sum);
      const double mean = sum / static_cast<double>(count);
      const double scatter = squares * (1 + kRounding) - sum * mean;
      const bool is_precise = scatter > kLeastScatter * squares;
      if (is_precise) AddSquares(measure_, {static_cast<double>(count), mean, {0, scatter}}, cells);
      AddValues(measure_, values_, *masks_[i], part_.batch.size(), count, is_precise ? 0 : 2,
                cells);
    }
    size_ = 0;
  }

 private:
  std::array<Mask, kMasksPerPass> copies_;
  const Measure& measure_;
  const T* values_;
  const SelectedTile& part_;
  std::array<const Mask*, kMasksPerPass> masks_{};
  std::array<std::pair<uint64_t*, size_t>, kMasksPerPass> groups_;
  size_t size_ = 0;
};

// Splits each group by the choices of one key.
void SplitByKey(Tile& tile, int column, std::span<const SegmentKeys::Choice> choices,
                const Mask& rows, Buffer<GroupMask>& groups) {
  const size_t blocks = tile.blocks();
  const size_t whole = groups.size();
  // Each choice but the last takes its rows out of the groups so far, which then have the last.
  Mask chosen;
  Mask rest;
  if (whole > 1) rest.Slice(rows, 0, blocks);
  for (const auto& [packed, codes] : choices.first(choices.size() - 1)) {
    if (whole == 1) {
      GroupMask& part = groups.emplace_back();
      tile.Select(column, codes, rows, part.rows);
      const size_t left =
          CombineMasks(MaskOp::kAndNot, groups[0].rows, part.rows, blocks, groups[0].rows);
      part.packed = groups[0].packed + packed;
      part.count = std::exchange(groups[0].count, left) - left;
      if (part.count == 0) groups.pop_back();
      continue;
    }
    tile.Select(column, codes, rows, chosen);
    CombineMasks(MaskOp::kAndNot, rest, chosen, blocks, rest);
    for (size_t i = 0; i < whole; ++i) {
      GroupMask& part = groups.emplace_back();
      part.packed = groups[i].packed + packed;
      part.count = CombineMasks(MaskOp::kAnd, groups[i].rows, chosen, blocks, part.rows);
      if (part.count == 0) groups.pop_back();
    }
  }
  for (size_t i = whole; i-- > 0;) {
    GroupMask& group = groups[i];
    group.packed += choices.back().packed;
    if (whole > 1) group.count = CombineMasks(MaskOp::kAnd, group.rows, rest, blocks, group.rows);
    if (group.count > 0) continue;
    group = groups.back();
    groups.pop_back();
  }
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
  groups[0].rows.Slice(rows, 0, blocks);
  groups[0].packed = 0;
  groups[0].count = count;
  for (size_t key = 0; key < keys.choices.size(); ++key)
    SplitByKey(tile, plan.grouping.keys[key].column, keys.choices[key], rows, groups);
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

    const bool has_squares = HasSquares(measure, in_sample);
    // A sum and its squares share a pass over the lanes.
    const double passes = has_squares ? searches + 1.6 : cells;
    const double summing = measure.sum ? measure.plane_sum.Cost(chunk_of, has_squares) : 0;
    const double by_planes = groups * (30 * searches + gating + summing);
    const double by_lanes =
        (measure.feeds_another ? 0 : decoding) + 60 * groups * std::max(passes, 1.0);
    const bool is_known =
        measure.argument == nullptr || !measure.strict_columns.empty() || gating > 0;
    const bool can_search =
        measure.is_searchable && (!measure.quantile || has_brackets(on_planes.size()));
    const bool needs_lanes = measure.has_variance || (in_sample && measure.resampled);
    on_planes.push_back(is_known && !needs_lanes &&
                        ((searches == 0 && !measure.quantile) || can_search) &&
                        by_planes <= by_lanes);
    by_rows[1] += 600 * (measure.quantile ? 3 : cells);
    if (on_planes.back() != 0) {
      by_masks[0] += by_planes;
      by_rows[0] += measure.needs_values() ? decoding : 0;
    } else {
      by_masks[0] +=
          measure.fits_lanes && !(in_sample && measure.resampled) ? 5 * groups : kInfinity;
      by_masks[1] += 50 * passes * groups;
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
  const double density =
      static_cast<double>(selected.count) / static_cast<double>(selected.tile.rows());
  if (!weights_.PrefersMasks(density)) return false;
  const size_t missing = kTileBlocks - selected.tile.blocks();
  if (!in_sample || missing == 0 || weights_.by_masks[0] == 0) return true;
  // A sample's short tile has fewer blocks to bear the upkeep of each group.
  const double upkeep = 12 * selected.plan.keys[segment].candidates * static_cast<double>(missing) /
                        static_cast<double>(selected.tile.blocks());
  return upkeep + weights_.by_masks[0] + weights_.by_masks[1] * density <
         weights_.by_rows[0] + weights_.by_rows[1] * density;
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
    const bool has_squares = HasSquares(measure, partial.layout().is_sample);
    PlaneSum::InTile sums(measure.plane_sum, selected.tile, selected.batch);
    ForGroups(groups_, measure, selected.kept[i], selected.tile.blocks(), partial,
              [&](uint64_t* cells, const Mask& rows, size_t count) {
                if (measure.min) AddExtreme(selected, measure, *measure.min, rows, cells);
                if (measure.max) AddExtreme(selected, measure, *measure.max, rows, cells);
                if (!measure.sum) return;
                if (is_narrow)
                  return measure.AddReal(cells, measure.plane_sum.InFloats(selected.tile, rows));
                Moments moments;
                measure.AddExact(cells, sums.OfRows(rows, count, has_squares ? &moments : nullptr));
                if (has_squares) AddSquares(measure, moments, cells);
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
  for (size_t i = 0; i < groups_.size(); ++i) {
    Mask& rows = parts_[i].rows;
    // The part's blocks of a mask are laid out as a mask is.
    const auto& own = reinterpret_cast<const Mask&>(groups_[i].rows.words[first * kBlockWords]);
    if (!batch.is_compact()) {
      parts_[i].count = CombineMasks(MaskOp::kAnd, own, own, batch.blocks(), rows);
    } else if (groups_.size() == 1) {
      rows.Fill(parts_[i].count = part.count);
    } else {
      parts_[i].count = CountRows(batch.ToBatch(own, rows), batch.blocks());
    }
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
  const auto add_all = [&]<typename T>(const T* items) {
    const bool has_squares = HasSquares(measure, partial.layout().is_sample);
    SquaresPass<T> pass(measure, items, part);
    const auto add = [&](uint64_t* cells, const Mask& rows, size_t count) {
      if constexpr (std::is_same_v<T, double>) {
        if (!has_squares) part.tile.Tick();
        if (measure.sum && !has_squares) measure.AddReal(cells, SumSelected(items, rows, size));
      } else if (measure.sum && kept != nullptr) {
        int64_t sum = 0;
        SumSelected({&items, 1}, rows, size, &sum);
        measure.AddInteger(cells, sum);
      }
      has_squares ? pass.Add(cells, rows, count, kept == nullptr)
                  : AddValues(measure, items, rows, size, count, powers, cells);
    };
    ForGroups(parts_, measure, kept, part.batch.blocks(), partial, add);
    pass.Flush();
  };
  IsReal(values.type) ? add_all(values.reals.data()) : add_all(integers);
}

}  // namespace circa
