// The kernels of a key join: from keys to their ranks, and from those to another table's codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/bit_serial.h"
#include "kernels/planes.h"

namespace circa {

// Some of the numbers below `range`, which is below 2^32 − 1.
struct RankedSet {
  // 32 consecutive numbers.
  struct Run {
    uint32_t present = 0;
    uint32_t before = 0;  // how many earlier runs have
  };

  const Run* runs = nullptr;  // one more than cover the range; null if it has all numbers
  uint32_t range = 0;
  uint32_t size = 0;
};

// Sets each run's `before`, and returns the total.
uint32_t CountRuns(std::span<RankedSet::Run> runs, uint32_t before);

// The rank of each key − `least`, modulo 2^64, or the set's size if it is absent.
void RankKeys(const RankedSet& set, std::span<const uint64_t> keys, uint64_t least,
              uint32_t* ranks);
void RankKeys(const RankedSet& set, std::span<uint32_t> keys_to_ranks);

// Unsigned integers of 1, 2, 4 or 8 bytes. Without `data`, each is its own index.
struct CodeList {
  const void* data = nullptr;
  size_t bytes = sizeof(uint32_t);
};

// Writes list[places[i]] − kept.first to the blocks of `codes` from `first_block` on, or 0 where
// the listed code is not among `kept`. `flags` gets a 1 where it is. Either may have no planes.
void LookUpToPlanes(CodeList list, std::span<const uint32_t> places, CodeRange kept,
                    const PlaneView& codes, const PlaneView& flags, size_t first_block);

}  // namespace circa
