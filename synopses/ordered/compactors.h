// The levels of a KLL sketch. A key at level h stands for 2^h rows.
//
// To compact a level is to move every other key up, starting at the first or the second as a coin
// says. That moves any rank by 0 or by 2^h either way. Every second compaction of a level takes the
// other side of the coin before, so the pair too moves a rank by at most 2^h. Which levels are
// compacted depends only on their sizes, and their keys only on the coins of lower levels. Taken
// level by level, the moves are therefore a martingale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "synopses/ordered/key_type.h"

namespace circa::synopses {

class Compactors {
 public:
  static constexpr size_t kLeastCapacity = 8;
  static constexpr size_t kLargestCapacity = 65535;

  Compactors(size_t k, uint64_t seed);

  size_t k() const { return k_; }
  // Each is sorted.
  const std::vector<std::vector<int64_t>>& levels() const { return levels_; }
  KeyRange range() const { return range_; }
  // A rank is too high by t or more with a chance of at most exp(−t² / (2 variance)), and too low
  // with the same.
  double variance() const { return variance_; }

  // Reorders `keys`.
  void Add(std::span<int64_t> keys);
  void Merge(const Compactors& other);

  void Write(Writer& out, KeyType type) const;
  static Compactors Read(Reader& in, KeyType type);

 private:
  uint64_t Flip();
  void AddRun(std::span<int64_t> run);
  void Insert(size_t level, std::span<const int64_t> sorted);
  void Compact(size_t level);
  void Shrink();
  void ReleaseSpareMemory();
  void SetHeight(size_t height);
  bool IsOverfull() const;

  size_t k_;
  std::vector<std::vector<int64_t>> levels_;
  std::vector<size_t> capacities_;
  KeyRange range_;
  double variance_ = 0;
  uint64_t coins_;
  // The seeds of all parts lie between these. Parts with no seed in common are independent.
  uint64_t least_seed_;
  uint64_t greatest_seed_;
  // A bit for each level: whether its last compaction began a pair, and which side that took.
  uint64_t unpaired_ = 0;
  uint64_t sides_ = 0;
};

}  // namespace circa::synopses
