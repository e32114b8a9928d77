#pragma once

#include <cstdint>
#include <vector>

#include "circa/result.h"
#include "runtime/selection.h"

namespace circa {

struct RowId {
  uint32_t segment = 0;
  uint32_t position = 0;
};

// The rows of a selection's result, in order. Adds what it reads to `info`.
std::vector<RowId> FindRows(const SelectionPlan& plan, QueryInfo& info);

}  // namespace circa
