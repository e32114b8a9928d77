#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/files.h"

namespace circa {

uint64_t Checksum(std::span<const uint8_t> bytes);

// Reads the data of a mapped file from disk and verifies it, chunk by chunk, as it is first needed.
// Thread-safe.
class ChunkVerifier {
 public:
  static constexpr size_t kChunkBytes = 16384;

  static size_t ChunksIn(size_t bytes) { return (bytes + kChunkBytes - 1) / kChunkBytes; }
  static std::vector<uint64_t> Compute(std::span<const uint8_t> bytes);

  // Of the file's last `size` bytes, from which all offsets count.
  ChunkVerifier(std::shared_ptr<const MappedFile> file, size_t size,
                std::vector<uint64_t> checksums);

  const MappedFile& file() const { return *file_; }

  bool IsVerified(size_t offset, size_t size) const {
    if (size == 0) return true;
    for (size_t chunk = offset / kChunkBytes; chunk * kChunkBytes < offset + size; ++chunk) {
      if (states_[chunk].load(std::memory_order_relaxed) != State::kVerified) return false;
    }
    return true;
  }
  // Starts to read the range. If it goes on from a long stretch that was read before, the disk
  // reads ahead of it too, but not beyond `end`.
  void Request(size_t offset, size_t size, size_t end) const;
  // Throws Error, naming the file, if a chunk that overlaps the range is damaged.
  void Verify(size_t offset, size_t size, size_t end = SIZE_MAX) const {
    if (!IsVerified(offset, size)) Read(offset, size, end);
  }

 private:
  enum class State : uint8_t { kUnread, kRequested, kFetched, kVerified };

  void Read(size_t offset, size_t size, size_t end) const;
  // How many chunks a reader who has come to this one is likely to go on for.
  size_t Momentum(size_t chunk) const;
  // Takes those of the chunks that are behind to `state`, with one call of `step` for each stretch.
  void Advance(size_t first, size_t end, State state,
               void (MappedFile::*step)(ByteSpan) const) const;
  State StateOf(size_t chunk) const { return states_[chunk].load(std::memory_order_relaxed); }

  std::shared_ptr<const MappedFile> file_;
  ByteSpan bytes_;
  std::vector<uint64_t> checksums_;
  mutable std::vector<std::atomic<State>> states_;
};

}  // namespace circa
