// Arrow schemas and arrays of any type, in memory of our own.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "circa/arrow.h"

namespace circa::samplers {

struct Schema {
  static Schema Copy(const ArrowSchema& schema);
  // Throws Error unless it is the schema of a record batch.
  static Schema OfBatch(const ArrowSchema& schema);

  void Export(ArrowSchema& out) const;
  bool HasDictionary() const;

  // These throw Error if the name is missing or ambiguous, and if it is taken.
  size_t Find(std::string_view column) const;
  void AddDoubles(const std::string& column, bool is_nullable = false);

  void SetMetadata(std::span<const std::pair<std::string, std::string>> entries);
  bool HasTypeOf(const Schema& other) const;

  std::string format;
  std::string name;
  std::string metadata;  // in Arrow's binary form, or empty
  int64_t flags = 0;
  std::vector<Schema> children;
  std::vector<Schema> dictionary;  // at most one
};

struct Array {
  int64_t length = 0;
  int64_t null_count = 0;
  std::vector<Buffer<uint8_t>> buffers;
  std::vector<std::shared_ptr<const Array>> children;
  std::shared_ptr<const Array> dictionary;
};

// `valid` has a flag for each value, or is empty if none is NULL.
std::shared_ptr<const Array> ArrayOfDoubles(std::span<const double> values,
                                            std::span<const uint8_t> valid = {});

void ExportArray(const std::shared_ptr<const Array>& array, ArrowArray& out);
// What ExportArray made `array` from, or null if it comes from elsewhere.
std::shared_ptr<const Array> OriginOf(const ArrowArray& array);

}  // namespace circa::samplers
