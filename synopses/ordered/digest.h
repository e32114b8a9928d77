// Small buckets of about equal depth, from one pass and any merges.
//
// As in a q-digest, keys are split at their highest differing bit, until a part has few enough
// rows to be one bin. A bin from earlier that lies across a split stays whole, above the finer ones
// of later rows. So bins can overlap, but a key is inside at most one for each of its bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "synopses/ordered/bins.h"

namespace circa::synopses {

class Digest {
 public:
  // Bins aim at an eighth of the depth of so many buckets. There are at most 24 for each.
  explicit Digest(size_t buckets) : axes_{{buckets}} {}

  const std::vector<Axis>& axes() const { return axes_; }
  std::span<const KeyType> types() const { return {&type_, 1}; }
  size_t bytes() const;

  void Add(std::span<const Vector* const> columns);
  void Merge(const Digest& other);
  // In the order of their middles.
  std::vector<Bin> Bins() const;
  void Restore(std::vector<KeyType> types, std::vector<Bin> bins);

 private:
  void Rebuild();

  std::vector<Axis> axes_;
  KeyType type_;
  std::vector<Bin> bins_;
  Buffer<int64_t> pending_;
};

}  // namespace circa::synopses
