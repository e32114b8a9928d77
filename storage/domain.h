#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/vector.h"
#include "kernels/bit_serial.h"
#include "storage/table.h"

namespace circa {

// Numbers the values of one column across all segments, in ascending order, so that a condition or
// a function of the column is worked out once for the table. Some ordinals stand for values that no
// row has. The ordinal size() stands for NULL. Immutable.
class Domain {
 public:
  // How a segment's codes become ordinals: table[code], or without one offset + stride × code.
  struct CodeMap {
    uint64_t offset = 0;
    uint64_t stride = 1;
    std::vector<uint32_t> table;
  };

  // Null if the column has only NULLs, codes too wide to number, or text outside dictionaries.
  static std::shared_ptr<const Domain> Build(const Table& table, size_t column);

  uint64_t size() const { return size_; }
  bool has_nulls() const { return has_nulls_; }
  // Those of the values, and that of NULL if it occurs. Only if countable.
  uint64_t ordinals() const { return size_ + (has_nulls_ ? 1 : 0); }
  bool is_text() const { return encoding_ == Encoding::kDictionary; }
  // Whether MapOf applies. If so, distinct ordinals are distinct values.
  bool countable() const { return encoding_ != Encoding::kFloatBits; }
  const CodeMap& MapOf(size_t segment) const { return maps_[segment]; }

  // Texts point into the table's segments.
  Vector Values(std::span<const uint64_t> ordinals) const;

  // A chunk without planes or dictionary, whose codes count these ordinals from 0. Only if
  // countable.
  ColumnChunk ChunkOf(CodeRange ordinals) const;

  // Both are for a segment in which the column has a value.
  uint64_t Ordinal(size_t segment, uint64_t code) const;
  // The segment's codes whose ordinals lie from `first` to `last`, if there are any.
  std::optional<CodeRange> Codes(size_t segment, uint64_t first, uint64_t last) const;

 private:
  bool NumberIntegers(int digits);
  void NumberReals();
  void NumberTexts();
  // The number of the segment's codes whose ordinals are below `ordinal`.
  uint64_t CodesBelow(size_t segment, uint64_t ordinal) const;

  Type type_;
  Encoding encoding_ = Encoding::kInteger;
  std::vector<const ColumnChunk*> chunks_;  // null where all rows are NULL
  std::vector<CodeMap> maps_;
  uint64_t size_ = 0;
  bool has_nulls_ = false;
  Int128 base_ = 0;
  uint64_t step_ = 1;
  uint8_t digits_ = 0;
  double divisor_ = 1;
  Buffer<std::string_view> texts_;
};

// Built on first use, and valid while `table` lives. Null where Domain::Build gives none.
const Domain* DomainOf(const Table& table, size_t column);

}  // namespace circa
