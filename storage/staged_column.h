#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/vector.h"
#include "circa/types.h"
#include "kernels/encode.h"
#include "storage/string_pool.h"

namespace circa {

// A column of `rows` rows with more distinct strings than this gets no dictionary.
constexpr size_t MostDictionaryStrings(size_t rows) { return std::max<size_t>(4096, rows / 8); }

// One column of a run of input rows, in input order, on its way to being encoded.
// Its values are in exactly one of `keys`, `wide` and `ids`.
struct StagedColumn {
  StagedColumn(Field column, size_t most_rows);

  // The most memory that a row takes until it is encoded, apart from the bytes of its string.
  static size_t BytesPerRow(Type type);

  // Texts must be padded as StringPool needs. Throws Error for a value outside the type's range.
  void Append(const Vector& values);
  // Moves the given rows, which ascend, to a column of their own.
  StagedColumn Extract(std::span<const uint32_t> chosen);
  // Empties the column, but keeps the memory whose size does not depend on the values.
  void Clear();

  const uint8_t* valid_or_null() const { return valid.empty() ? nullptr : valid.data(); }
  bool IsNull(size_t row) const { return !valid.empty() && valid[row] == 0; }
  size_t CountNulls() const;

  Field field;
  size_t capacity;
  size_t rows = 0;
  Buffer<uint8_t> valid;  // as in a Vector
  Buffer<int64_t> keys;   // integers, or KeyOfReal of reals; arbitrary where NULL
  KeyRange range;         // of `keys`
  Buffer<Int128> wide;    // replaces `keys` once an integer needs more than 64 bits
  Buffer<uint32_t> ids;   // into `strings`
  StringPool strings;

 private:
  void AppendWide(const Vector& values);
};

}  // namespace circa
