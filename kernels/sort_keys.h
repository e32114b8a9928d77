#pragma once

#include <cstdint>
#include <span>

namespace circa {

// Ascending. A thread's first call allocates the sort's small scratch space.
void SortKeys(std::span<int64_t> keys);

}  // namespace circa
