// What every histogram keeps, and the bounds that follow from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "synopses/ordered/key_type.h"

namespace circa::synopses {

// The values of some rows in one column. Both ends of `keys` are among them. An infinity or NaN
// shares its bin with no other value.
struct Bin {
  KeyRange keys;
  uint64_t count = 0;
  double sum = 0;  // of KeyType::NumberOf, added in any order

  bool is_single() const { return keys.min == keys.max; }
  void Add(const Bin& other) {
    keys = Hull(keys, other.keys);
    count += other.count;
    sum += other.sum;
  }
  // Unlike `sum`, it is the same after saving and loading.
  double Sum(KeyType type) const {
    return is_single() ? static_cast<double>(count) * type.NumberOf(keys.min) : sum;
  }
};

// Every row is in one cell, which is a run of one bin for each column. Cells may overlap.
struct Cells {
  std::span<const KeyType> types;
  std::span<const Bin> bins;

  Estimate Count(std::span<const ValueRange> box) const;
  Estimate Sum(size_t column, std::span<const ValueRange> box) const;

  void Write(Writer& out) const;
  static std::vector<Bin> Read(Reader& in, std::span<const KeyType> types);
};

}  // namespace circa::synopses
