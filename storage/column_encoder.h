#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "storage/segment.h"
#include "storage/staged_column.h"

namespace circa {

// A column whose encoding is chosen, so that its size is known, but whose planes are not written.
struct EncodedColumn {
  // Complete but for code_sum and what points into the segment.
  ColumnChunk chunk;
  // The low 64 bits of the codes and the rest, in input order, as GatherToPlanes takes them.
  // They point into the staged column.
  const void* low_codes = nullptr;
  const void* high_codes = nullptr;
  // The dictionary's offsets and then its bytes, or the tiles of a kText column.
  Buffer<uint8_t> strings;
};

// Both overwrite the values of `column` with their codes.
EncodedColumn EncodeNumbers(StagedColumn& column);
// `order` gives the row at each position. Beyond `most_distinct` strings the encoding is kText.
EncodedColumn EncodeStrings(StagedColumn& column, std::span<const uint32_t> order,
                            size_t most_distinct);

}  // namespace circa
