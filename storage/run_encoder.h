#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "storage/segment.h"
#include "storage/staged_column.h"

namespace circa {

using Segments = std::vector<std::shared_ptr<const Segment>>;

// Consecutive input rows that become one body and its head.
struct StagedRun {
  std::vector<StagedColumn> columns;
  uint64_t text_bytes = 0;

  size_t rows() const { return columns.front().rows; }
};

// The body and, if there is one, the head of a run that is not empty. Leaves the run empty.
// `number` counts the runs in the table's history. Throws Error for invalid UTF-8.
Segments EncodeRun(StagedRun& run, uint64_t seed, uint64_t number);

}  // namespace circa
