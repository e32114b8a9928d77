#include <algorithm>
#include <array>

#include "base/paced.h"
#include "kernels/reduce.h"
#include "runtime/aggregate/fold.h"
#include "stats/moments.h"

namespace circa {
namespace {

constexpr size_t kCopies = 8;

// Where the rows of a batch go.
struct Targets {
  std::array<uint64_t*, kCopies>
      groups;  // row r goes to copy r % kCopies; they may all be the same
  size_t words;
  const int64_t* slots;
  size_t rows;
  const Mask* kept = nullptr;  // null for all
  bool outgrows_cache = false;
};

// Calls `update(group, row)` for each kept row. By value, so that no store can alias the loop.
template <typename Update>
[[gnu::noinline]] void Scatter(const Targets to, const Update update) {
  const auto group = [&](size_t row, size_t copy) {
    return to.groups[copy] + to.slots[row] * to.words;
  };
  if (to.kept != nullptr) {
    const RowChoice kept{to.kept, CountRows(*to.kept, BlocksFor(to.rows))};
    ForChosenRows(kept, [&](size_t row) { update(group(row, row % kCopies), row); });
    return;
  }
  constexpr size_t kLookAhead = 64;
  size_t row = 0;
  if (to.outgrows_cache) {
    for (size_t i = 0; i < std::min(kLookAhead, to.rows); ++i) __builtin_prefetch(group(i, 0), 1);
    for (; row + kLookAhead < to.rows; ++row) {
      __builtin_prefetch(group(row + kLookAhead, 0), 1);
      update(group(row, 0), row);
    }
  }
  for (; row + kCopies <= to.rows; row += kCopies) {
#pragma GCC unroll 8
    for (size_t copy = 0; copy < kCopies; ++copy) update(group(row + copy, copy), row + copy);
  }
  for (; row < to.rows; ++row) update(group(row, row % kCopies), row);
}

// `also` is one more update, which shares the pass.
template <bool kCounts, typename T, typename Update>
void AddSum(const Targets& to, const Measure& measure, const T* values, Update also) {
  const size_t count = measure.count.place;
  const size_t sum = measure.sum->place;
  const auto run = [&](auto add) {
    Scatter(to, [=](uint64_t* group, size_t row) {
      if constexpr (kCounts) ++group[count];
      add(group + sum, values[row]);
      also(group, row);
    });
  };
  if constexpr (std::is_same_v<T, double>) {
    run([](uint64_t* cell, double value) { StoreCell(cell, LoadCell<double>(cell) + value); });
  } else if constexpr (std::is_same_v<T, Int128>) {
    run([](uint64_t* cell, Int128 value) { AddToWideCell(cell, value); });
  } else if (measure.sum->kind == CellKind::kWideSum) {
    run([](uint64_t* cell, int64_t value) { StoreCell(cell, LoadCell<Int128>(cell) + value); });
  } else {
    run([](uint64_t* cell, int64_t value) { *cell += value; });
  }
}

template <int kPowers, typename T>
auto MomentsUpdate(size_t place, const T* values) {
  constexpr size_t kPivot = offsetof(Moments, pivot) / sizeof(double);
  constexpr size_t kSums = offsetof(Moments, sums) / sizeof(double);
  return [=](uint64_t* group, size_t row) {
    uint64_t* cell = group + place;
    const auto value = static_cast<double>(values[row]);
    const auto count = LoadCell<double>(cell);
    if (count == 0) StoreCell(cell + kPivot, value);
    StoreCell(cell, count + 1);
    const double offset = value - LoadCell<double>(cell + kPivot);
    double power = offset;
    for (size_t k = kSums; k < kSums + kPowers; ++k, power *= offset) {
      StoreCell(cell + k, LoadCell<double>(cell + k) + power);
    }
  };
}

template <typename T>
void AddExtreme(const Targets& to, const Cell cell, const Vector& vector, Partial& partial) {
  const T* values = vector.values<T>().data();
  if constexpr (sizeof(T) == sizeof(uint64_t)) {
    Scatter(to, [=](uint64_t* group, size_t row) {
      group[cell.place] = std::max(group[cell.place], OrderedBits(values[row]) ^ cell.flip);
    });
  } else {
    Scatter(to, [&](uint64_t* /*group*/, size_t row) {
      partial.OfferStored(to.slots[row], cell, values[row]);
    });
  }
}

// The count, if it is due, shares a pass with the sum.
template <typename T>
void AddValues(const Targets& to, const Measure& measure, bool counts, const Vector& vector,
               Partial& partial) {
  if constexpr (!std::is_same_v<T, std::string_view>) {
    const T* values = vector.values<T>().data();
    const auto add = [&](auto also) {
      if (!measure.sum) return Scatter(to, also);
      counts ? AddSum<true>(to, measure, values, also) : AddSum<false>(to, measure, values, also);
    };
    const int powers = measure.Powers(partial.layout().is_sample);
    if (powers == 2) {
      add(MomentsUpdate<2>(measure.moments->place, values));
    } else if (measure.sum) {
      add([](uint64_t* /*group*/, size_t /*row*/) {});
    }
    if (powers == 4) Scatter(to, MomentsUpdate<4>(measure.moments->place, values));
  }
  if (measure.min) AddExtreme<T>(to, *measure.min, vector, partial);
  if (measure.max) AddExtreme<T>(to, *measure.max, vector, partial);
}

void AddCount(const Targets& to, size_t place) {
  Scatter(to, [=](uint64_t* group, size_t /*row*/) { ++group[place]; });
}

}  // namespace

const Mask* KeptInBatch(const SelectedTile& selected, size_t measure_index, Mask& scratch) {
  const Measure& measure = selected.plan.measures.list[measure_index];
  Batch& batch = selected.batch;
  const Mask* kept = selected.kept[measure_index];
  if (kept != nullptr) kept = &batch.ToBatch(*kept, scratch);
  if (measure.argument == nullptr || !measure.strict_columns.empty()) return kept;
  const Buffer<uint8_t>& flags = batch.Values(measure.node).valid;
  if (flags.empty() || !measure.nullable) return kept;
  Mask valid;
  MaskFromFlags(flags.data(), batch.size(), valid);
  CombineMasks(MaskOp::kAnd, valid, kept == nullptr ? valid : *kept, batch.blocks(), scratch);
  return &scratch;
}

const int64_t* FindSlots(const Grouping& grouping, Batch& batch, KeyWriter& writer,
                         Partial& partial, int64_t* found) {
  if (grouping.is_packed)
    return partial.Find(batch.Values(grouping.packed_node).integers.data(), batch.size(), found);
  partial.Find(writer.Write(grouping, batch), batch.size(), found);
  return found;
}

void RowFold::Flush(Partial& partial) {
  for (const Partial& copy : copies_) partial.Merge(copy);
  copies_.clear();
  rows_added_ = 0;
}

void RowFold::Add(const SelectedTile& selected, Partial& partial) {
  Batch& batch = selected.batch;
  const Grouping& grouping = selected.plan.grouping;
  batch.Choose(selected.rows, selected.count, true);
  std::array<int64_t, kTileRows> found;
  const int64_t* slots = FindSlots(grouping, batch, key_writer_, partial, found.data());

  constexpr size_t kCachedWords = size_t{1} << 16;
  constexpr size_t kMostCopiedWords = 512;
  constexpr size_t kRowsPerCopiedWord = 64;
  Targets to{{}, partial.layout().words, slots, batch.size()};
  const size_t words = partial.slots() * to.words;
  rows_added_ += to.rows;
  if (copies_.empty() && partial.index().is_dense() && words <= kMostCopiedWords &&
      rows_added_ >= words * kRowsPerCopiedWord) {
    for (size_t i = 1; i < kCopies; ++i)
      copies_.emplace_back(grouping, partial.layout(), partial.slots());
  }
  for (size_t i = 0; i < kCopies; ++i)
    to.groups[i] = (i < copies_.size() ? copies_[i] : partial).Group(0);
  to.outgrows_cache = words > kCachedWords;
  const std::vector<Measure>& measures = selected.plan.measures.list;
  // The rows are counted by the first sum that takes them all, or else on their own.
  const auto counter = std::ranges::find_if(
      measures, [](const Measure& measure) { return measure.sum && measure.count.place == 0; });
  if (counter == measures.end()) {
    AddCount(to, 0);
    to.outgrows_cache = false;
  }
  for (size_t i = 0; i < measures.size(); ++i) {
    const Measure& measure = measures[i];
    Spend(to.rows / 4);
    Mask scratch;
    to.kept = KeptInBatch(selected, i, scratch);
    const bool counts = measure.count.place != 0 || measures.begin() + i == counter;
    if (counts && !measure.sum) AddCount(to, measure.count.place);
    if (!measure.needs_values()) continue;
    const Vector& values = batch.Values(measure.node);
    if (measure.quantile)
      AddQuantileRows(measure, selected.BracketsOf(i), values, to.kept, slots, partial);
    if (measure.resampled && partial.layout().is_sample)
      ListValues(values, to.kept, slots, partial.List(*measure.resampled));
    VisitPhysical(values.type,
                  [&]<typename T>(T) { AddValues<T>(to, measure, counts, values, partial); });
    to.outgrows_cache = false;
  }
}

}  // namespace circa
