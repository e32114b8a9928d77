#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/vector.h"
#include "runtime/scan/tabulate.h"

namespace circa {

// A tabulated expression, laid out for one look-up per row.
class Lookup {
 public:
  Lookup(Steps steps, uint64_t last_ordinal);

  // Fills `out`, which has the steps' type and one row for each ordinal.
  void Apply(const int64_t* ordinals, Vector& out) const;

 private:
  Vector values_;  // by ordinal, or by step if there are buckets
  // The same integers, if they are all small, which keeps a large table in the cache.
  std::vector<uint16_t> small_values_;
  // Where a table by ordinal would outgrow the cache: the step in which each run of 2^shift_
  // ordinals begins, and the start of each step's successor.
  std::vector<uint32_t> buckets_;
  std::vector<uint64_t> ends_;
  int shift_ = 0;
};

}  // namespace circa
