#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "storage/checksums.h"
#include "storage/segment.h"

namespace circa {

// Names a segment file, and identifies its contents.
struct SegmentFileId {
  uint64_t number = 0;
  uint64_t checksum = 0;

  bool operator==(const SegmentFileId&) const = default;
};

// The bulk data of a segment: one range of bytes, which is the same in memory and in a file.
// It holds each column's codes, validity and strings, and then the places of the head's rows.
// Each part starts on a cache line, and one spare cache line ends the image.
struct SegmentImage {
  struct Column {
    size_t codes = 0;
    size_t validity = 0;
    size_t strings = 0;
    uint64_t string_bytes = 0;
  };

  // Sets every offset and `size`, from the segment's widths, string_bytes and head_rows.
  void Arrange(const Segment& segment);
  // Sets `data`, and makes the segment's planes and dictionaries point into it.
  void Attach(const uint8_t* bytes, Segment& segment);

  // The `count` bytes at `offset`, verified if they are in a file.
  const uint8_t* Read(size_t offset, size_t count) const {
    if (verifier) verifier->Verify(offset, count);
    return data + offset;
  }

  std::vector<Column> columns;
  // Body and head both hold the ascending places of the head's rows in their run.
  uint32_t head_rows = 0;
  size_t head_places = 0;
  // The total length of the strings in the run of body and head.
  uint64_t run_text_bytes = 0;

  const uint8_t* data = nullptr;
  size_t size = 0;
  std::shared_ptr<const void> owner;  // of `data`, in memory

  mutable std::atomic<int> home = -1;  // see storage/placement.h

  // Both are set only in a file.
  std::optional<ChunkVerifier> verifier;
  SegmentFileId file;
};

// As Segment::Touch, for a reader of just the validity and that many top bands of the codes.
void TouchTopBands(const Segment& segment, size_t column, int bands, size_t first_block,
                   size_t block_count);

}  // namespace circa
