#pragma once

#include <cstdint>
#include <vector>

#include "kernels/bit_serial.h"

namespace circa {

// A set of ordinals, codes or ids, as ascending ranges with gaps between them.
class OrdinalSet {
 public:
  OrdinalSet() = default;
  OrdinalSet(uint64_t first, uint64_t last) : ranges_{{first, last}} {}

  // `first` is not below the start of any range added before.
  void Add(uint64_t first, uint64_t last);

  const std::vector<CodeRange>& ranges() const { return ranges_; }
  bool empty() const { return ranges_.empty(); }
  bool Contains(uint64_t ordinal) const;
  // The number of members, which is exact below 2^53.
  double Count() const;

  friend OrdinalSet Intersect(const OrdinalSet& a, const OrdinalSet& b);
  friend OrdinalSet Unite(const OrdinalSet& a, const OrdinalSet& b);

 private:
  std::vector<CodeRange> ranges_;
};

}  // namespace circa
