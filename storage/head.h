#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/staged_column.h"

namespace circa {

// The rare rows of a run, ascending: at most 1% of it. First come the tails that stretch a
// column's range, shared evenly among the columns, then whole rare categories while they fit.
// The choice depends on the values alone, so the rest is still shuffled uniformly.
std::vector<uint32_t> ChooseHead(std::span<const StagedColumn> columns);

}  // namespace circa
