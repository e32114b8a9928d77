#include "storage/checksums.h"

#include <fmt/core.h>

// A call of the plain XXH3_64bits may bind to the slow copy that libpg_query exports.
#if defined(__x86_64__)
#include <xxh_x86dispatch.h>
#else
#define XXH_INLINE_ALL
#include <xxhash.h>
#endif

#include <algorithm>
#include <utility>

namespace circa {
namespace {

constexpr size_t kChunkBytes = ChunkVerifier::kChunkBytes;
constexpr size_t kMostChunksAhead = 64;

ByteSpan Chunks(ByteSpan bytes, size_t first, size_t end) {
  return bytes.first(std::min(bytes.size(), end * kChunkBytes)).subspan(first * kChunkBytes);
}

}  // namespace

uint64_t Checksum(std::span<const uint8_t> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::vector<uint64_t> ChunkVerifier::Compute(std::span<const uint8_t> bytes) {
  std::vector<uint64_t> checksums(ChunksIn(bytes.size()));
  for (size_t i = 0; i < checksums.size(); ++i) checksums[i] = Checksum(Chunks(bytes, i, i + 1));
  return checksums;
}

ChunkVerifier::ChunkVerifier(std::shared_ptr<const MappedFile> file, size_t size,
                             std::vector<uint64_t> checksums)
    : file_(std::move(file)),
      bytes_(file_->bytes().last(size)),
      checksums_(std::move(checksums)),
      states_(ChunksIn(size)) {
  if (checksums_.size() != states_.size())
    RefuseDamagedFile(file_->path(), "it does not have a checksum for each chunk");
}

size_t ChunkVerifier::Momentum(size_t chunk) const {
  size_t stretch = 0;
  while (stretch < std::min(chunk, kMostChunksAhead) &&
         StateOf(chunk - stretch - 1) == State::kVerified) {
    ++stretch;
  }
  // A small sample gets nothing that it did not ask for, and a scan soon gets large reads.
  return std::min(kMostChunksAhead, std::max(stretch / 4, stretch * stretch / 48));
}

void ChunkVerifier::Advance(size_t first, size_t end, State state,
                            void (MappedFile::*step)(ByteSpan) const) const {
  while (first < end) {
    size_t last = first;
    while (last < end && StateOf(last) < state) ++last;
    if (last > first) (*file_.*step)(Chunks(bytes_, first, last));
    for (; first < last; ++first) {
      // Another thread may have taken it further meanwhile.
      State seen = StateOf(first);
      if (seen < state) states_[first].compare_exchange_strong(seen, state);
    }
    ++first;
  }
}

void ChunkVerifier::Request(size_t offset, size_t size, size_t end) const {
  const size_t first = offset / kChunkBytes;
  const size_t needed = ChunksIn(offset + size);
  const size_t wanted = std::min(needed + Momentum(first), ChunksIn(std::min(end, bytes_.size())));
  // It asks for more once half of what it would want is not on its way.
  if (StateOf(first) == State::kUnread || StateOf((needed + wanted - 1) / 2) == State::kUnread)
    Advance(first, wanted, State::kRequested, &MappedFile::Request);
}

void ChunkVerifier::Read(size_t offset, size_t size, size_t end) const {
  const size_t needed = ChunksIn(offset + size);
  for (size_t chunk = offset / kChunkBytes; chunk < needed; ++chunk) {
    if (StateOf(chunk) == State::kVerified) continue;
    if (StateOf(chunk) != State::kFetched) {
      size_t stop = std::min(needed, chunk + kMostChunksAhead);
      Request(chunk * kChunkBytes, (stop - chunk) * kChunkBytes, end);
      // Each call takes time, so it waits for some more that are on their way.
      const size_t most = std::min(states_.size(), stop + (Momentum(chunk) + 1) / 2);
      while (stop < most && StateOf(stop) == State::kRequested) ++stop;
      Advance(chunk, stop, State::kFetched, &MappedFile::Fetch);
    }
    if (Checksum(Chunks(bytes_, chunk, chunk + 1)) != checksums_[chunk]) {
      // A later try must not count on pages that may be gone by then.
      states_[chunk] = State::kUnread;
      RefuseDamagedFile(file_->path(),
                        fmt::format("chunk {} of its data fails its checksum", chunk));
    }
    states_[chunk].store(State::kVerified, std::memory_order_relaxed);
  }
}

}  // namespace circa
