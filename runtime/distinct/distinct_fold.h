// Adds rows to the distinct counts of their groups.
#pragma once

#include <cstddef>
#include <string_view>

#include "runtime/aggregate/fold.h"
#include "runtime/distinct/sketching.h"

namespace circa {

class DistinctFold {
 public:
  // It spoils the batch. The rows' groups must count them before the partial is merged.
  // `sketching` may be null.
  void Add(const SelectedTile& selected, const Sketching* sketching, Partial& partial);

 private:
  // The batch's values that are not NULL, with their groups. `slots` may be null.
  PairLog::Pairs PairsOf(const DistinctMeasure& measure, Batch& batch, const int64_t* slots);

  void Sketch(const PairLog::Pairs& pairs, uint64_t salt, std::span<SmallestHashes> sketches);

  KeyWriter key_writer_;
  Buffer<int64_t> found_;
  Buffer<int64_t> slots_;
  Buffer<int64_t> picked_;
  Buffer<uint64_t> words_;
  Buffer<std::string_view> texts_;
};

// Adds the dictionary of a segment whose rows all count, and are of the one group in `slot`. The
// measure is_listed_text.

void AddRecordedValues(const AggregatePlan& plan, size_t distinct, size_t segment, size_t slot,
                       Partial& partial);

}  // namespace circa
