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
  const uint8_t* valid = nullptr;  // likewise, if it has NULLs
  // The dictionary's offsets and then its bytes, or the tiles of a kText column.
  Buffer<uint8_t> strings;
};

// Both overwrite the values of `column` with their codes.
EncodedColumn EncodeNumbers(StagedColumn& column);
// `order` gives the row at each position. Beyond `most_distinct` strings the encoding is kText.
EncodedColumn EncodeStrings(StagedColumn& column, std::span<const uint32_t> order,
                            size_t most_distinct);

// Distinct strings in ascending order, as EncodedColumn::strings.
Buffer<uint8_t> PackDictionary(std::span<const std::string_view> texts);

// The row at each position of the segment with that id.
Buffer<uint32_t> ShuffledOrder(uint64_t id, uint32_t rows);

// Gives a segment its columns, and writes their planes. The last two are as in SegmentImage.
std::shared_ptr<const Segment> AssembleSegment(Segment blank,
                                               std::span<const EncodedColumn> encoded,
                                               std::span<const uint32_t> order,
                                               std::span<const uint32_t> head_places = {},
                                               uint64_t run_text_bytes = 0);

}  // namespace circa
