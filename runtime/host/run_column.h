// One column of a run of input rows, decoded for a host engine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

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

// The buffers of released batches, which the heap would give back to the system. Thread-safe.
class SpareBuffers {
 public:
  Buffer<uint8_t> Take(size_t bytes);
  void Give(Buffer<uint8_t> buffer);

 private:
  std::mutex mutex_;
  std::vector<Buffer<uint8_t>> spares_;
};

// The values in input order, as Arrow lays them out. But integers with a small range are held as
// narrow offsets, and widened batch by batch: fresh memory is most of the cost of decoding.
class RunColumn {
 public:
  RunColumn(const Table& table, SegmentRun run, int column, bool as_dictionary,
            std::span<const uint32_t> places);

  size_t bytes() const;
  // Fills `out` with rows from a multiple of 8 on. It keeps `column` alive.
  static void Export(std::shared_ptr<const RunColumn> column, size_t first, size_t rows,
                     const std::shared_ptr<SpareBuffers>& spares, ArrowArray& out);

  Lease lease;

 private:
  class Decoder;

  // Writes the full values of those rows, if `values_` has offsets.
  void Widen(size_t first, size_t rows, uint8_t* out) const;

  Type type_;
  bool as_dictionary_;
  size_t offset_bytes_ = 0;  // 0 if `values_` has the values themselves
  size_t value_bytes_ = 0;
  uint64_t least_ = 0;        // what the offsets count from
  Buffer<uint8_t> validity_;  // empty if no row is NULL
  Buffer<uint8_t> values_;    // or the indices into the dictionary
  Buffer<int64_t> offsets_;   // of the strings, or of the dictionary's
  Buffer<char> text_;
};

}  // namespace circa
