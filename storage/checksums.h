#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace circa {

uint64_t Checksum(std::span<const uint8_t> bytes, uint64_t seed = 0);

[[noreturn]] void RefuseDamagedFile(const std::filesystem::path& file, std::string_view reason);

// Verifies the bytes of a mapped file chunk by chunk, as they are first needed. Thread-safe.
class ChunkVerifier {
 public:
  static constexpr size_t kChunkBytes = 16384;

  static size_t ChunksIn(size_t bytes) { return (bytes + kChunkBytes - 1) / kChunkBytes; }
  // `seed` ties the checksums to one file, so that a chunk of another cannot pass.
  static std::vector<uint64_t> Compute(std::span<const uint8_t> bytes, uint64_t seed);

  // `bytes` and `checksums` must outlive the verifier.
  ChunkVerifier(std::filesystem::path file, std::span<const uint8_t> bytes,
                const uint64_t* checksums, uint64_t seed);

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
  const uint64_t* checksums_;
  uint64_t seed_;
  mutable std::vector<std::atomic<bool>> verified_;
};

}  // namespace circa
