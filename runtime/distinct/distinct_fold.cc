#include "runtime/distinct/distinct_fold.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "base/paced.h"
#include "base/random.h"
#include "kernels/pick_keys.h"

namespace circa {

PairLog::Pairs DistinctFold::PairsOf(const DistinctMeasure& measure, Batch& batch,
                                     const int64_t* slots) {
  const Vector& values = batch.Values(measure.key.node);
  const size_t rows = batch.size();
  const auto* ids = reinterpret_cast<const uint64_t*>(values.integers.data());
  if (measure.is_numbered() && !measure.null_id) return {ids, slots, nullptr, rows};

  words_.resize(kTileRows);
  slots_.resize(kTileRows);
  size_t count = 0;
  const auto keep = [&](size_t row, bool has_value) {
    if (slots != nullptr) slots_[count] = slots[row];
    count += has_value ? 1 : 0;
  };
  if (measure.is_numbered()) {
    const uint64_t null = measure.null_id.value_or(0);
    for (size_t row = 0; row < rows; ++row) {
      words_[count] = ids[row];
      keep(row, ids[row] != null);
    }
    return {words_.data(), slots != nullptr ? slots_.data() : nullptr, nullptr, count};
  }
  texts_.resize(kTileRows);
  VisitPhysical(values.type, [&]<typename T>(T) {
    for (size_t row = 0; row < rows; ++row) {
      if (values.IsNull(row)) continue;
      const T& value = values.values<T>()[row];
      if constexpr (std::is_same_v<T, std::string_view>) {
        texts_[count] = value;
      } else {
        texts_[count] = {reinterpret_cast<const char*>(&value), sizeof(T)};
      }
      words_[count] = XXH3_64bits(texts_[count].data(), texts_[count].size());
      keep(row, true);
    }
  });
  return {words_.data(), slots != nullptr ? slots_.data() : nullptr, texts_.data(), count};
}

void DistinctFold::Sketch(const PairLog::Pairs& pairs, uint64_t salt,
                          std::span<SmallestHashes> sketches) {
  // Once every group of the batch is large, few hashes are small enough for any of them.
  constexpr size_t kFewSlots = 256;
  uint64_t limit = UINT64_MAX;
  if (sketches.size() <= kFewSlots) {
    std::array<bool, kFewSlots> is_present{pairs.slots == nullptr};
    const auto is_full = [](const SmallestHashes& sketch) { return sketch.limit() < UINT64_MAX; };
    if (std::ranges::all_of(sketches, is_full)) {
      is_present.fill(true);
    } else if (pairs.slots != nullptr) {
      for (size_t i = 0; i < pairs.count; ++i) is_present[pairs.slots[i]] = true;
    }
    limit = 0;
    for (size_t slot = 0; slot < sketches.size(); ++slot)
      limit = std::max(limit, is_present[slot] ? sketches[slot].limit() : 0);
  }
  picked_.resize(kTileRows + 1);
  // Few values, or values that were seen before, must not take longer than an exact count.
  if (limit > UINT64_MAX / 4) {
    auto* hashes = reinterpret_cast<uint64_t*>(picked_.data());
    HashKeys(reinterpret_cast<const int64_t*>(pairs.words), pairs.count, salt, hashes);
    Spend(pairs.count);
    if (pairs.slots == nullptr) return sketches[0].Offer({hashes, pairs.count});
    for (size_t i = 0; i < pairs.count; ++i) sketches[pairs.slots[i]].Offer(hashes[i]);
    return;
  }
  const auto hash_of = [&](int64_t row) { return Mix(pairs.words[row] ^ salt); };
  const size_t count =
      PickKeys(pairs.words, sizeof(uint64_t), pairs.count, salt, limit, 0, picked_.data());
  Spend(count);
  const auto sketch_of = [&](int64_t row) -> SmallestHashes& {
    return sketches[pairs.slots != nullptr ? pairs.slots[row] : 0];
  };
  for (const int64_t row : std::span(picked_).first(count)) sketch_of(row).Prefetch(hash_of(row));
  for (const int64_t row : std::span(picked_).first(count)) sketch_of(row).Offer(hash_of(row));
}

void DistinctFold::Add(const SelectedTile& selected, const Sketching* sketching, Partial& partial) {
  const std::vector<DistinctMeasure>& measures = partial.layout().distincts;
  const Grouping& grouping = selected.plan.grouping;
  Batch& batch = selected.batch;
  const Mask* chosen = nullptr;
  const int64_t* slots = nullptr;
  for (size_t i = 0; i < measures.size(); ++i) {
    const DistinctMeasure& measure = measures[i];
    const Mask* kept = selected.kept[measure.measure];
    const Mask& rows = kept != nullptr ? *kept : selected.rows;
    const size_t count = kept != nullptr ? CountRows(rows, selected.tile.blocks()) : selected.count;
    if (count == 0) continue;
    Spend(count / 4);
    if (std::exchange(chosen, &rows) != &rows) {
      batch.Choose(rows, count, true);
      slots = nullptr;
    }
    DistinctSet& set = partial.Distinct(i);
    const size_t size = sketching != nullptr ? sketching->sizes[i] : 0;
    if (size == 0 && set.Expect(count, partial.index())) {
      set.Mark(batch.Values(measure.bit_node).integers.data(), count);
      continue;
    }
    if (slots == nullptr && !grouping.keys.empty()) {
      found_.resize(kTileRows);
      slots = FindSlots(grouping, batch, key_writer_, partial, found_.data());
    }
    const PairLog::Pairs pairs = PairsOf(measure, batch, slots);
    size == 0 ? set.log().Add(pairs)
              : Sketch(pairs, RandomAt(sketching->seed, i), set.Sketches(size, partial.index()));
  }
}

void AddRecordedValues(const AggregatePlan& plan, size_t distinct, size_t segment, size_t slot,
                       Partial& partial) {
  const DistinctMeasure& measure = partial.layout().distincts[distinct];
  const ColumnChunk& chunk = plan.table().segments[segment]->columns[measure.key.column];
  DistinctSet& set = partial.Distinct(distinct);
  const auto first_bit = static_cast<int64_t>(partial.index().PackedKey(slot) << measure.shift);
  std::vector<int64_t> ids;
  std::vector<int64_t> slots;
  PacedRuns(chunk.dictionary.size, [&](size_t begin, size_t end) {
    const bool marks = set.Expect(end - begin, partial.index());
    ids.clear();
    for (size_t code = begin; code < end; ++code)
      ids.push_back(static_cast<int64_t>(measure.key.domain->Ordinal(segment, code)) +
                    (marks ? first_bit : 0));
    if (marks) return set.Mark(ids.data(), ids.size());
    slots.assign(ids.size(), static_cast<int64_t>(slot));
    set.log().Add({reinterpret_cast<const uint64_t*>(ids.data()),
                   plan.grouping.keys.empty() ? nullptr : slots.data(), nullptr, ids.size()});
  });
}

}  // namespace circa
