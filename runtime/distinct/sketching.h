#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace circa {

// Makes a scan keep only the smallest hashes of each group's values, for some distinct counts.
struct Sketching {
  std::vector<size_t> sizes;  // by DistinctMeasure: how many hashes, or 0 for all its values
  uint64_t seed = 0;
};

}  // namespace circa
