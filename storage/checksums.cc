#include "storage/checksums.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "circa/error.h"

namespace circa {
namespace {

uint64_t ChunkChecksum(std::span<const uint8_t> bytes, size_t chunk) {
  const std::span rest = bytes.subspan(chunk * ChunkVerifier::kChunkBytes);
  return Checksum(rest.first(std::min(rest.size(), ChunkVerifier::kChunkBytes)));
}

}  // namespace

uint64_t Checksum(std::span<const uint8_t> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

void RefuseDamagedFile(const std::filesystem::path& file, std::string_view reason) {
  throw Error(fmt::format(
      "the database file \"{}\" is damaged: {}. Restore it from a backup, or load the data again",
      file.string(), reason));
}

std::vector<uint64_t> ChunkVerifier::Compute(std::span<const uint8_t> bytes) {
  std::vector<uint64_t> checksums(ChunksIn(bytes.size()));
  for (size_t i = 0; i < checksums.size(); ++i) checksums[i] = ChunkChecksum(bytes, i);
  return checksums;
}

ChunkVerifier::ChunkVerifier(std::filesystem::path file, std::span<const uint8_t> bytes,
                             std::vector<uint64_t> checksums)
    : file_(std::move(file)),
      bytes_(bytes),
      checksums_(std::move(checksums)),
      verified_(ChunksIn(bytes.size())) {}

void ChunkVerifier::VerifyChunk(size_t chunk) const {
  if (ChunkChecksum(bytes_, chunk) != checksums_[chunk]) {
    RefuseDamagedFile(file_, fmt::format("chunk {} of its data fails its checksum", chunk));
  }
  verified_[chunk].store(true, std::memory_order_relaxed);
}

}  // namespace circa
