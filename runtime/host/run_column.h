// One column of a run of input rows, decoded for a host engine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/buffer.h"
#include "circa/arrow.h"
#include "runtime/join/derived_cache.h"
#include "storage/table.h"

namespace circa {

// A body, and its head if it has one.
struct SegmentRun {
  size_t first = 0;
  size_t end = 0;
  size_t rows = 0;
};

// Where each row of the run was in the input, in stored order.
Buffer<uint32_t> InputPlacesOf(const Table& table, SegmentRun run);

// Whether the column has so few strings in every segment that it goes as a dictionary.
bool HasFewTexts(const Table& table, int column);

// The Arrow format of a RunColumn's values. Decimals are as narrow as they can be.
std::string RunFormatOf(Type type, const std::string& time_zone);
inline constexpr const char* kRunIndexFormat = "s";

// The values in input order, as Arrow lays them out.
class RunColumn {
 public:
  RunColumn(const Table& table, SegmentRun run, int column, bool as_dictionary,
            std::span<const uint32_t> places);

  size_t bytes() const;
  // Fills `out` with some of the rows. It keeps `column` alive.
  static void Export(std::shared_ptr<const RunColumn> column, size_t first, size_t rows,
                     ArrowArray& out);

  Lease lease;

 private:
  class Decoder;

  Type type_;
  bool as_dictionary_;
  Buffer<uint8_t> validity_;  // empty if no row is NULL
  Buffer<uint8_t> values_;    // or the indices into the dictionary
  Buffer<int64_t> offsets_;   // of the strings, or of the dictionary's
  Buffer<char> text_;
};

}  // namespace circa
