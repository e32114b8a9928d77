// How often each key occurs, as a function of positions that each stand for 2^shift keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "synopses/ordered/key_type.h"
#include "synopses/ordered/steps.h"

namespace circa::synopses {

class Frequencies {
 public:
  Frequencies() = default;
  // Of keys in `range`, whose function is yet to be restored.
  explicit Frequencies(KeyRange range);

  KeyRange range() const { return range_; }
  int shift() const { return shift_; }
  int64_t first() const { return range_.min >> shift_; }
  int64_t end() const { return (range_.max >> shift_) + 1; }
  size_t bytes() const;

  void Add(std::span<const int64_t> keys);
  void Merge(const Frequencies& other);

  Steps Function() const;
  void Restore(Steps function) { restored_ = std::move(function); }

 private:
  size_t SlotOf(int64_t position) const { return position & (counts_.size() - 1); }
  // Makes room for these keys too.
  void Cover(KeyRange keys);
  void Gather(const Frequencies& finer);

  KeyRange range_;
  int shift_ = 0;
  // Exact. Positions wrap around, so a range that drifts moves nothing.
  std::vector<uint64_t> counts_;
  Steps restored_;  // the rows that came from bytes
};

}  // namespace circa::synopses
