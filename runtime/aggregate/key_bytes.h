// Group keys that do not pack into 64 bits, as strings of bytes that are equal just if they are.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "runtime/aggregate/grouping.h"
#include "runtime/scan/batch.h"

namespace circa {

class KeyWriter {
 public:
  // One key for each row of the batch, valid until the next call.
  const std::string_view* Write(const Grouping& grouping, Batch& batch);
  const std::string_view* Write(std::span<const Vector* const> columns, size_t rows);

 private:
  std::vector<const Vector*> columns_;
  Buffer<char> bytes_;
  Buffer<size_t> ends_;
  Buffer<std::string_view> keys_;
};

// One vector for each key of the grouping. Texts point into `keys`.
std::vector<Vector> ReadKeys(const Grouping& grouping, const Program& program,
                             std::vector<std::string_view> keys);

}  // namespace circa
