#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "storage/table.h"

namespace circa {

// Some columns of a table without their lowest bands. The top bands of a chunk are a chunk
// themselves, in which each value is rounded down to the first of the codes that share them.
class CoarseColumns {
 public:
  explicit CoarseColumns(const Table& table) : table_(&table), places_(table.fields.size(), -1) {}

  // For a chunk of numbers with at most 64 planes, whose codes × step fit 64 bits.
  void DropBands(size_t segment, int column, int bands);

  bool empty() const { return entries_.empty(); }
  const ColumnChunk& Chunk(size_t segment, int column) const {
    const int place = places_[column];
    return place < 0 ? table_->segments[segment]->columns[column] : entries_[place][segment];
  }

 private:
  const Table* table_;
  std::vector<int> places_;                        // by column
  std::vector<std::vector<ColumnChunk>> entries_;  // by place, then by segment
};

// How many planes a scan reads: of the values that it aggregates, and of those that it filters.
struct Precision {
  CoarseColumns values;
  CoarseColumns filters;
};

// A code's number, ordered as OrderedBits orders 64-bit integers and doubles.
uint64_t OrderedBitsOfCode(const ColumnChunk& chunk, Type type, uint64_t code);
// How many of the chunk's codes have ordered bits below `bits`. Its values fit 64 bits, and not
// all 2^64 codes occur.
uint64_t CodesBelow(const ColumnChunk& chunk, Type type, uint64_t bits);

}  // namespace circa
