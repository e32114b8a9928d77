#pragma once

#include <cstdint>
#include <span>

namespace circa {

struct Tagged {
  double value;  // not NaN
  uint32_t tag;
};

// Ascending by value, and stable, in about linear time. It passes checkpoints.
void SortTagged(std::span<Tagged> items);

}  // namespace circa
