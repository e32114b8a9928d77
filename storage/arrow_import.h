#pragma once

#include <cstddef>
#include <cstdint>

#include "base/vector.h"
#include "circa/arrow.h"
#include "storage/arrow_schema.h"

namespace circa {

// One column of one record batch. Its methods throw Error for a value that its type cannot hold.
struct BatchColumn {
  const ArrowColumn& column;
  const ArrowArray& batch;
  size_t index;

  // Sets `out` to `count` rows from `first` on. Its texts point into the batch, are empty where
  // NULL, and are padded as StringPool needs.
  void Read(size_t first, size_t count, Vector& out) const;

  // The total length of the strings among those rows.
  uint64_t TextBytes(size_t first, size_t count) const;
};

// Reading this many rows at a time keeps them in the first-level cache.
inline constexpr size_t kImportRows = 1024;

}  // namespace circa
