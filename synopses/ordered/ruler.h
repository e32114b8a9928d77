// Which bucket of an equi-width axis a key falls into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "synopses/ordered/key_type.h"

namespace circa::synopses {

inline constexpr size_t kMostBuckets = 65536;

// Throws Error for a number of buckets or for edges that cannot be.
void CheckAxis(const Axis& axis);
void WriteAxis(Writer& out, const Axis& axis);
Axis ReadAxis(Reader& in);

// Each bucket has a slot. Slots are in no order, and some stay unused.
class Ruler {
 public:
  static size_t SlotsOf(const Axis& axis);

  // Throws Error if the edges do not compare with that type.
  Ruler(const Axis& axis, KeyType type);

  // Widens the buckets, if it has no edges, until they cover these keys too. Returns whether that
  // has moved earlier keys to other slots.
  bool Cover(std::span<const int64_t> keys);
  // Appends the slot of each covered key to its place, as one more digit.
  void Locate(std::span<const int64_t> keys, uint32_t* places) const;

 private:
  bool Fits() const;
  int64_t PositionOf(int64_t key) const;

  KeyType type_;
  size_t buckets_;
  size_t slots_;
  bool has_edges_;
  std::vector<int64_t> firsts_;  // the first key of each slot, if it has edges
  KeyRange covered_;             // the finite keys
  int exponent_;                 // of the width
  double per_width_;
};

}  // namespace circa::synopses
