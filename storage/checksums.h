#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace circa {

uint64_t Checksum(std::span<const uint8_t> bytes);

[[noreturn]] void RefuseDamagedFile(const std::filesystem::path& file, std::string_view reason);

// Verifies the bytes of a mapped file chunk by chunk, as they are first needed. Thread-safe.
class ChunkVerifier {
 public:
  static constexpr size_t kChunkBytes = 16384;

  static size_t ChunksIn(size_t bytes) { return (bytes + kChunkBytes - 1) / kChunkBytes; }
  static std::vector<uint64_t> Compute(std::span<const uint8_t> bytes);

  // `bytes` must outlive the verifier.
  ChunkVerifier(std::filesystem::path file, std::span<const uint8_t> bytes,
                std::vector<uint64_t> checksums);

  // Throws Error, naming the file, if a chunk that overlaps the range is damaged.
  void Verify(size_t offset, size_t size) const {
    if (size == 0) return;
    for (size_t chunk = offset / kChunkBytes; chunk * kChunkBytes < offset + size; ++chunk) {
      if (!verified_[chunk].load(std::memory_order_relaxed)) VerifyChunk(chunk);
    }
  }

 private:
  void VerifyChunk(size_t chunk) const;

  std::filesystem::path file_;
  std::span<const uint8_t> bytes_;
  std::vector<uint64_t> checksums_;
  mutable std::vector<std::atomic<bool>> verified_;
};

}  // namespace circa
