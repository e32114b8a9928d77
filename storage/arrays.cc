#include "storage/arrays.h"

#include <algorithm>
#include <utility>

#include "base/buffer.h"
#include "base/paced.h"

namespace circa {
namespace {

// Each array starts on a cache line.
std::vector<uint64_t> OffsetsOf(std::span<const uint64_t> sizes) {
  std::vector<uint64_t> offsets = {0};
  for (const uint64_t size : sizes) offsets.push_back(offsets.back() + size + -size % kCacheLine);
  return offsets;
}

}  // namespace

uint64_t Arrays::BytesFor(std::span<const uint64_t> sizes) { return OffsetsOf(sizes).back(); }

Arrays::Arrays(std::vector<uint64_t> sizes)
    : sizes_(std::move(sizes)), offsets_(OffsetsOf(sizes_)) {
  auto buffer = std::make_shared<Buffer<uint8_t>>(offsets_.back());
  PacedTouch(std::span(*buffer));
  for (size_t i = 0; i < sizes_.size(); ++i)
    std::fill(buffer->data() + offsets_[i] + sizes_[i], buffer->data() + offsets_[i + 1], 0);
  bytes_ = *buffer;
  owner_ = std::move(buffer);
}

Arrays::Arrays(std::vector<uint64_t> sizes, const std::shared_ptr<const MappedFile>& file,
               std::vector<uint64_t> checksums)
    : sizes_(std::move(sizes)),
      offsets_(OffsetsOf(sizes_)),
      bytes_(file->bytes().last(offsets_.back())),
      verifier_(std::in_place, file, bytes_.size(), std::move(checksums)) {}

}  // namespace circa
