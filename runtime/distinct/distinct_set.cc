#include "runtime/distinct/distinct_set.h"

#include <algorithm>

#include "base/paced.h"
#include "base/parallel.h"
#include "kernels/bitmaps.h"
#include "runtime/scan/stripes.h"

namespace circa {

bool DistinctSet::Expect(size_t rows, const GroupIndex& index) {
  // Logging a row takes about as long as clearing and counting this many bits.
  constexpr uint64_t kBitsPerRow = 512;
  rows_ += rows;
  if (bitmap_.empty() && measure_->has_bitmap() && rows_ * kBitsPerRow >= measure_->bits) {
    PacedGrow(bitmap_, measure_->bits / 64 + 1, 0);
    MarkAll(std::exchange(log_, {}), index);
  }
  return !bitmap_.empty();
}

void DistinctSet::Mark(const int64_t* bits, size_t count) { SetBits(bits, count, bitmap_); }

std::span<SmallestHashes> DistinctSet::Sketches(size_t size, const GroupIndex& index) {
  if (sketches_.size() < index.size()) sketches_.resize(index.size(), SmallestHashes(size));
  return sketches_;
}

void DistinctSet::MarkAll(const PairLog& log, const GroupIndex& index) {
  log.ForEach([&](uint32_t slot, uint64_t id) {
    const uint64_t bit = FirstBit(index, slot) + id;
    bitmap_[bit / 64] |= uint64_t{1} << (bit % 64);
  });
}

void DistinctSet::Merge(const GroupIndex& index, const DistinctSet& other,
                        const GroupIndex& other_index, std::span<const uint32_t> slots) {
  for (size_t slot = 0; slot < other.sketches_.size(); ++slot) {
    const SmallestHashes& sketch = other.sketches_[slot];
    if (sketch.empty()) continue;
    Checkpoint();
    Sketches(sketch.k(), index)[slots[slot]].Merge(sketch);
  }
  if (other.rows_ == 0) return;
  if (!Expect(other.rows_, index)) {
    const bool keeps_slots = index.is_dense() && other_index.is_dense();
    return log_.Merge(other.log_, keeps_slots ? slots.first(0) : slots);
  }
  MarkAll(other.log_, other_index);
  const size_t words = other.bitmap_.size();
  ForParts(words, StripesForRows(words), [&](size_t /*part*/, size_t begin, size_t end) {
    uint64_t* to = bitmap_.data() + begin;
    const uint64_t* from = other.bitmap_.data() + begin;
    PacedFor(end - begin, [=](size_t word) { to[word] |= from[word]; });
  });
}

std::vector<uint64_t> DistinctSet::Count(const GroupIndex& index,
                                         std::span<const uint32_t> slots) const {
  auto counts = PacedZeros<uint64_t>(slots.size());
  if (bitmap_.empty()) {
    const std::vector<uint64_t> all = log_.Count(index.size());
    PacedFor(slots.size(), [&](size_t i) { counts[i] = all[slots[i]]; });
    return counts;
  }
  const auto ids = static_cast<uint64_t>(measure_->key.ids);
  const size_t parts =
      std::clamp<size_t>(slots.size(), 1, StripesForRows(slots.size() * (ids / 64 + 1)));
  ForParts(slots.size(), parts, [&](size_t /*part*/, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      Spend(1 + ids / 512);
      const uint64_t first = FirstBit(index, slots[i]);
      counts[i] = CountBits(bitmap_, first, first + ids);
      if (const auto null = measure_->null_id)
        counts[i] -= CountBits(bitmap_, first + *null, first + *null + 1);
    }
  });
  return counts;
}

}  // namespace circa
