#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/run_encoder.h"
#include "storage/table.h"

namespace circa {

struct BinShape {
  uint32_t rows = 0;
  uint32_t kept = 0;  // all of them, or whole blocks
  uint64_t id = 0;
};

// For each row of each segment: twice the number of its bin, plus 1 if it is kept.
using BinMarks = std::vector<Buffer<uint32_t>>;
inline constexpr uint32_t kNoBin = UINT32_MAX;

// Whether bins can hold the column: its values have to be numbered, and texts to be fairly few.
bool FitsBins(const Table& table, int column);

// A segment for each bin, with the statistics of all its rows and the planes of those that are
// kept, shuffled. A column that does not fit is all NULL. It runs on the calling arena's threads.
Segments EncodeBins(const Table& table, std::span<const BinShape> bins, const BinMarks& marks);

}  // namespace circa
