// The native benchmark's table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "circa/arrow.h"

namespace circa::bench {

// Generated rows, which depend only on the seed and their position.
struct Orders {
  static constexpr int kRegions = 8;

  Orders(size_t rows, uint64_t seed);

  size_t size() const { return cents.size(); }

  // A stream of the four columns. It borrows them, so they must outlive it.
  ArrowArrayStream Stream() const;

  std::vector<int32_t> region;    // from 0, ever rarer
  std::vector<int32_t> quantity;  // uniform from 1 to 50
  std::vector<int32_t> cents;     // log-normal
  std::vector<double> weight;     // uniform, with a full mantissa
};

}  // namespace circa::bench
