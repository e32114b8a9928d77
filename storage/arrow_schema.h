#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "circa/arrow.h"
#include "circa/types.h"

namespace circa {

// How Arrow lays out the values of an array.
enum class ArrowLayout : uint8_t {
  kNull,
  kBits,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kInt128,
  kInt256,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kHalf,
  kFloat,
  kDouble,
  kDateMilliseconds,
  kString,
  kLargeString,
  kStringView,
};

// One column of an Arrow stream, and the SQL type that it maps to.
struct ArrowColumn {
  Field field;
  ArrowLayout layout = ArrowLayout::kNull;
  // Set if the column is dictionary-encoded. `layout` is then that of the dictionary.
  std::optional<ArrowLayout> index_layout;
  // Turns Arrow's unit of time into that of the SQL type.
  int64_t multiplier = 1;
};

// Nothing if Circa has no type for it.
std::optional<ArrowColumn> TryParseColumn(const ArrowSchema& schema);

// Throws Error unless `schema` is a struct of supported columns with distinct names.
std::vector<ArrowColumn> ParseSchema(const ArrowSchema& schema);

}  // namespace circa
