#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "runtime/aggregate/group_index.h"
#include "runtime/distinct/distinct_measure.h"
#include "runtime/distinct/pair_log.h"
#include "synopses/smallest_hashes.h"

namespace circa {

// The values that each group of a Partial has had, NULL among them. They start in a log, and move
// to a bitmap, if the measure has one, once they are many. `index` is always that Partial's.
class DistinctSet {
 public:
  explicit DistinctSet(const DistinctMeasure& measure) : measure_(&measure) {}

  // Announces that many more rows. They are then to be marked if it is true, and else logged.
  bool Expect(size_t rows, const GroupIndex& index);
  void Mark(const int64_t* bits, size_t count);
  // It has no NULL, and has slots just if the query has keys.
  PairLog& log() { return log_; }

  // In place of all that: one sketch of that size for each slot.
  std::span<SmallestHashes> Sketches(size_t size, const GroupIndex& index);
  std::span<const SmallestHashes> sketches() const { return sketches_; }

  // `slots` gives the place here of each of the other's groups.
  void Merge(const GroupIndex& index, const DistinctSet& other, const GroupIndex& other_index,
             std::span<const uint32_t> slots);

  // How many values other than NULL each of those groups has, or 0 if they are sketched.
  std::vector<uint64_t> Count(const GroupIndex& index, std::span<const uint32_t> slots) const;

 private:
  void MarkAll(const PairLog& log, const GroupIndex& index);
  uint64_t FirstBit(const GroupIndex& index, size_t slot) const {
    return index.PackedKey(slot) << measure_->shift;
  }

  const DistinctMeasure* measure_;
  uint64_t rows_ = 0;
  PairLog log_;
  Buffer<uint64_t> bitmap_;
  std::vector<SmallestHashes> sketches_;
};

}  // namespace circa
