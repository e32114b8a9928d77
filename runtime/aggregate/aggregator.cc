#include "runtime/aggregate/aggregator.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "runtime/aggregate/part_size.h"
#include "runtime/scan/stripes.h"

namespace circa {

// Each stripe has a state of its own, and they are merged in order. Only where that order cannot
// show in the result may their number follow the threads.
size_t StripesFor(const AggregatePlan& plan, uint64_t rows, size_t threads) {
  const Layout& layout = plan.measures.exact;
  const size_t by_rows = plan.program.StripesFor(rows);
  constexpr size_t kRowsPerSlot = 8;
  constexpr size_t kHashedStripes = 8;
  size_t by_state = kHashedStripes;
  size_t by_memory = by_rows;
  // A stripe's bitmaps take at most a word for each of its rows.
  for (const DistinctMeasure& distinct : layout.distincts)
    by_memory = std::min(by_memory, std::max<uint64_t>(2, 64 * rows / (distinct.bits + 1)));
  if (Partial::IsDenseFor(plan.grouping, layout, rows)) {
    const auto slots = static_cast<uint64_t>(plan.grouping.ids);
    by_memory = std::min(by_memory, std::max<uint64_t>(2, rows / slots));
    if (layout.distincts.empty()) {
      if (rows / by_rows >= slots * kRowsPerSlot * 16) return by_rows;
      by_state = std::bit_floor(std::max<uint64_t>(2, rows / (slots * kRowsPerSlot)));
    }
  }
  if (!Rounds(layout)) by_state = threads;
  return std::min({by_rows, by_state, by_memory});
}

const Layout& CountingLayout() {
  static const Layout layout;
  return layout;
}

Aggregator::Aggregator(const AggregatePlan& plan, const ScanLimits& limits, Partial* undecided)
    : plan_(plan),
      limits_(limits),
      undecided_(undecided),
      tile_(plan.table(), limits.precision),
      tally_(plan.table(), tile_, plan.columns),
      batch_(plan.program, tile_),
      kept_rows_(plan.measures.list.size()),
      kept_(plan.measures.list.size()) {}

void Aggregator::Add(Piece piece, Partial& partial, Piece following) {
  tile_.ForEach(piece, [&] { AddTile(partial); }, following);
}

size_t Aggregator::KeepWanted(Mask& rows, size_t count) {
  if (limits_.wanted.empty() || count == 0) return count;
  if (plan_.keys[tile_.segment()].has_choices) {
    SplitIntoGroups(plan_, tile_, batch_, rows, count, groups_);
    rows.Clear(tile_.blocks());
    count = 0;
    for (const GroupMask& group : groups_) {
      if (limits_.wanted[group.packed] == 0) continue;
      count = CombineMasks(MaskOp::kOr, rows, group.rows, tile_.blocks(), rows);
    }
    return count;
  }
  batch_.Choose(rows, count, true);
  const int64_t* keys = batch_.Values(plan_.grouping.packed_node).integers.data();
  std::array<uint8_t, kTileRows> flags;
  const uint8_t* wanted = limits_.wanted.data();
#pragma GCC unroll 4
  for (size_t row = 0; row < count; ++row) flags[row] = wanted[keys[row]];
  Mask kept;
  Mask scratch;
  MaskFromFlags(flags.data(), count, kept);
  return CombineMasks(MaskOp::kAnd, rows, batch_.ToTile(kept, scratch), tile_.blocks(), rows);
}

size_t Aggregator::Filter(Mask& rows, size_t count) {
  if (undecided_ == nullptr) return plan_.filter.Apply(tile_, batch_, rows, count);
  const size_t possible = plan_.filter.Apply(tile_, batch_, rows, count, Certainty::kPossible);
  Mask open = rows;
  const size_t sure = plan_.filter.Apply(tile_, batch_, rows, possible, Certainty::kSure);
  if (sure == possible) return sure;
  CombineMasks(MaskOp::kAndNot, open, rows, tile_.blocks(), open);
  SplitIntoGroups(plan_, tile_, batch_, open, possible - sure, groups_);
  for (const GroupMask& group : groups_)
    *undecided_->Group(undecided_->Find(group.packed)) += group.count;
  return sure;
}

void Aggregator::AddTile(Partial& partial) {
  tally_.Enter(tile_.rows());
  Mask rows;
  rows.Fill(tile_.rows());
  // Keys are cheaper to read than most filters, but one that may fail sees only the rows that pass.
  const int key = plan_.grouping.packed_node;
  const bool filters_first = key >= 0 && plan_.program[key].may_fail;
  size_t count = filters_first ? tile_.rows() : KeepWanted(rows, tile_.rows());
  const size_t filtered = count;
  count = Filter(rows, count);
  if (filters_first) count = KeepWanted(rows, count);
  tally_.Count(filtered, count);
  if (count == 0) return;

  partial.DensifyIfDue();
  FindKeptRows(rows, count);
  const SelectedTile selected{plan_, tile_, batch_, rows, count, kept_, limits_.brackets};
  if (!partial.layout().distincts.empty()) distinct_.Add(selected, limits_.sketching, partial);
  const bool by_masks = by_masks_.Suits(selected, partial.layout().is_sample);
  if (by_masks && !by_masks_.AddPlanes(selected, partial)) return;

  // Few enough rows at a time that their decoded values stay in the first-level cache.

  const size_t blocks =
      std::bit_floor(std::min(RowsInCache(partial.layout()) * tile_.blocks() / count, kTileBlocks));
  tile_.ForEachPart(blocks, [&](size_t first) {
    Mask part;
    part.Slice(rows, first, tile_.blocks());
    const SelectedTile sliced{plan_, tile_,           batch_, part, CountRows(part, tile_.blocks()),
                              kept_, limits_.brackets};
    if (sliced.count == 0) return;
    for (size_t i = 0; first > 0 && i < kept_.size(); ++i) {
      if (kept_[i] != nullptr) kept_rows_[i].Slice(kept_rows_[i], first, tile_.blocks());
    }
    by_masks ? by_masks_.AddLanes(sliced, first, partial) : by_rows_.Add(sliced, partial);
  });
}

void Aggregator::FindKeptRows(const Mask& rows, size_t count) {
  for (size_t i = 0; i < kept_.size(); ++i) {
    const Measure& measure = plan_.measures.list[i];
    Mask& kept = kept_rows_[i];
    kept_[i] = nullptr;
    const auto start = [&] {
      if (std::exchange(kept_[i], &kept) == nullptr) kept.Slice(rows, 0, tile_.blocks());
    };
    size_t left = count;
    for (const int column : measure.strict_columns) {
      if (tile_.chunk(column).null_count == 0) continue;
      start();
      left = CombineMasks(MaskOp::kAnd, kept, tile_.ValidRows(column), tile_.blocks(), kept);
    }
    if (!measure.filter) continue;
    start();
    measure.filter->Apply(tile_, batch_, kept, left);
  }
}

Scanned AggregatePieces(const AggregatePlan& plan, std::span<const Piece> pieces,
                        const ScanLimits& limits, ScanCost& cost) {
  uint64_t rows = 0;
  for (const Piece& piece : pieces) rows += RowsIn(plan.table(), piece);
  const auto stripes =
      CutIntoStripes(pieces, StripesFor(plan, rows, tbb::this_task_arena::max_concurrency()));
  std::vector<std::optional<Scanned>> parts(stripes.size());
  std::vector<ScanCost> costs(stripes.size());
  ForEachStripe(plan.table(), stripes, [&](size_t i) {
    Scanned& part =
        parts[i].emplace(Scanned{{plan.grouping, plan.measures.exact,
                                  limits.brackets != nullptr ? plan.scanned_rows : rows}});
    if (limits.precision != nullptr && !limits.precision->filters.empty()) {
      part.undecided.emplace(plan.grouping, CountingLayout(), 0);
    }
    Aggregator aggregator(plan, limits, part.undecided ? &*part.undecided : nullptr);
    std::vector<Piece> own = stripes[i];
    // The first rows of a large stripe tell how many groups to expect.
    const size_t telling =
        own.empty() ? 0 : std::min<size_t>(own[0].blocks / kTileBlocks / 6, 16) * kTileBlocks;
    if (!part.passed.index().is_dense() && telling > 0) {
      aggregator.Add({own[0].segment, own[0].first, telling}, part.passed);
      own[0] = {own[0].segment, own[0].first + telling, own[0].blocks - telling};
      const double all = static_cast<double>(rows) / static_cast<double>(telling * kBlockRows);
      const double share = all / static_cast<double>(stripes.size());
      part.passed.ExpectMore(share, i == 0 ? all : share);
    }
    for (size_t k = 0; k < own.size(); ++k) {
      aggregator.Add(own[k], part.passed, k + 1 < own.size() ? own[k + 1] : Piece{});
    }
    aggregator.Flush(part.passed);
    costs[i] = aggregator.cost();
  });
  Scanned all = std::move(*parts[0]);
  for (size_t list = 0; list < plan.measures.exact.lists; ++list) {
    size_t values = all.passed.List(list).bits.size();
    for (size_t i = 1; i < parts.size(); ++i) values += parts[i]->passed.List(list).bits.size();
    all.passed.List(list).bits.reserve(values);
    all.passed.List(list).slots.reserve(values);
  }
  for (size_t i = 1; i < parts.size(); ++i) {
    all.passed.DensifyIfDue(parts[i]->passed.slots());
    all.passed.Merge(parts[i]->passed);
    if (all.undecided) all.undecided->Merge(*parts[i]->undecided);
    parts[i].reset();
  }
  for (const ScanCost& part : costs) cost += part;
  return all;
}

}  // namespace circa
