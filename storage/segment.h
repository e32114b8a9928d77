// What the scan sees of stored data. All of it is immutable and safe to share between threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "circa/types.h"
#include "circa/value.h"
#include "kernels/planes.h"

namespace circa {

// The most input rows that a segment and its head hold together.
inline constexpr size_t kSegmentRows = size_t{1} << 20;

// How a code stands for a value. With n = base + code × step, the value is as below. Codes are in
// the order of their values.
enum class Encoding : uint8_t {
  kInteger = 0,       // the stored integer n
  kShortDecimal = 1,  // double(n) / 10^digits, rounded to float in a FLOAT column; |n| < 2^51
  kFloatBits = 2,     // FromOrderedBits(n), of 32 bits in a FLOAT column; step is 1
  kDictionary = 3,    // dictionary[code]
  kText = 4,          // no codes: the strings themselves, in compressed chunks
};

// Distinct strings in ascending order, each of which occurs in the segment.
struct Dictionary {
  const uint32_t* offsets = nullptr;  // size + 1 of them
  const char* bytes = nullptr;
  uint32_t size = 0;

  std::string_view operator[](size_t code) const {
    return {bytes + offsets[code], offsets[code + 1] - offsets[code]};
  }
};

// The strings of one tile of a kText column, back to back. A NULL is empty. At least 64 readable
// bytes follow the last string.
struct TextTile {
  Buffer<char> bytes;
  Buffer<uint32_t> offsets;  // one more than the tile has rows

  std::string_view operator[](size_t row) const {
    return {bytes.data() + offsets[row], offsets[row + 1] - offsets[row]};
  }
};

// Consecutive rows of a tile.
struct RowSpan {
  uint32_t first;
  uint32_t end;
};

// Owns the planes of a derived column, and writes each block when it is first read. Thread-safe.
class ChunkFiller {
 public:
  virtual ~ChunkFiller() = default;
  virtual void Fill(size_t first_block, size_t block_count) const = 0;
};

// One column of one segment.
struct ColumnChunk {
  Encoding encoding = Encoding::kInteger;
  uint8_t digits = 0;
  Int128 base = 0;
  uint64_t step = 1;
  // Codes 0 and max_code both occur, unless every row is NULL. A NULL has code 0.
  UInt128 max_code = 0;
  PlaneView codes;
  // One plane with a 1 for each row that is not NULL. Its width is 0 if null_count is 0.
  PlaneView validity;
  Dictionary dictionary;

  uint32_t null_count = 0;
  // Of the values that are not NULL, in SQL's order. NULL if there is none, and for kText.
  Value min;
  Value max;
  // The sum of the codes, if they have at most 64 bits, for kInteger and kShortDecimal.
  UInt128 code_sum = 0;
  // The sum of the values, for kFloatBits.
  double real_sum = 0;

  // A copy that was attached to the segment, and whose codes lie outside its image. Its values lie
  // within its range, but need not reach the ends, and it has no sums.
  bool is_simulated = false;
  // Set for a column that a join has attached. The same holds of it, and its `null_count` says only
  // whether no row, some row or every row may be NULL.
  std::shared_ptr<const ChunkFiller> filler;

  bool has_exact_statistics() const { return !is_simulated && filler == nullptr; }
};

struct SegmentImage;

// Shuffled rows: any fixed set of positions is a uniform random sample of the segment.
// A run of input rows becomes a body and, if it has rare rows, a head that holds those.
struct Segment {
  // Pseudo-random, from the load's seed and the segment's place in the table's history.
  uint64_t id = 0;
  uint32_t rows = 0;  // at least 1
  bool is_head = false;
  // In a stored sample: how many of its last rows have no planes. Whole blocks remain, and the
  // statistics are those of all rows.
  uint32_t omitted = 0;
  std::vector<ColumnChunk> columns;
  // Owns what the columns point to. Only the storage layer looks inside.
  std::shared_ptr<const SegmentImage> image;

  size_t blocks() const { return BlocksFor(rows - omitted); }

  // Must precede any read of the codes or the validity of those blocks. In a file it verifies their
  // checksums, once, and throws Error if they are damaged. It fills those of an attached column.
  void Touch(size_t column, size_t first_block, size_t block_count) const;
  // The same for the column's dictionary.
  void TouchDictionary(size_t column) const;

  // Unpacks the rows from tile × kTileRows on, of a kText column. Returns the stored bytes read.
  // If some rows are `wanted`, in ascending order, the bytes of the others may be arbitrary.
  size_t ReadText(size_t column, size_t tile, TextTile& out,
                  std::span<const RowSpan> wanted = {}) const;
  // What ReadText would return.
  size_t TextBytes(size_t column, size_t tile) const;

  // Replaces each position by the row's place in the run of input rows that body and head share.
  void ToInputOrder(std::span<uint32_t> positions) const;
};

// A segment with no columns, for others to be attached to.
std::shared_ptr<const Segment> BareSegment(uint64_t id, uint32_t rows);

}  // namespace circa
