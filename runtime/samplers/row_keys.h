// Reads keys and numbers from Arrow batches, whatever their layout.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/vector.h"
#include "runtime/samplers/owned_arrow.h"
#include "storage/arrow_import.h"

namespace circa::samplers {

class ColumnReader {
 public:
  // Throws Error unless the column is there and holds scalars.
  ColumnReader(const Schema& schema, const std::string& name);

  const ArrowColumn& column() const { return column_; }
  size_t index() const { return index_; }
  // Valid until the next call.
  const Vector& Read(const ArrowArray& batch, size_t first, size_t count);

 private:
  size_t index_;
  ArrowColumn column_;
  Vector values_;
};

// Turns each row's key into a word that depends only on its values: equal numbers, instants and
// strings have equal words in any type. A BIGINT is its own word. The others are hashed.
class RowKeys {
 public:
  RowKeys(const Schema& schema, std::span<const std::string> names);

  struct Words {
    const void* data = nullptr;
    size_t bytes = 0;  // of each: 4 or 8
  };
  // The words of all rows, if the batch holds them as they are.
  Words InPlace(const ArrowArray& batch) const;
  // Those of at most kImportRows rows, valid until the next call.
  const int64_t* Read(const ArrowArray& batch, size_t first, size_t count);

 private:
  std::vector<ColumnReader> columns_;
  Buffer<int64_t> words_;
  Buffer<int64_t> more_;
};

}  // namespace circa::samplers
