#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "storage/checksums.h"
#include "storage/files.h"

namespace circa {

// Numbered arrays of plain values in one range of bytes, which is the same in memory and in a file.
// Once filled it is immutable, and safe to share.
class Arrays {
 public:
  // In memory and uninitialised. The sizes are in bytes.
  explicit Arrays(std::vector<uint64_t> sizes);
  // At the end of a file, which has at least BytesFor(sizes).
  Arrays(std::vector<uint64_t> sizes, const std::shared_ptr<const MappedFile>& file,
         std::vector<uint64_t> checksums);

  static uint64_t BytesFor(std::span<const uint64_t> sizes);

  const std::vector<uint64_t>& sizes() const { return sizes_; }
  ByteSpan bytes() const { return bytes_; }
  bool is_mapped() const { return verifier_.has_value(); }
  // Only in a file.
  const ChunkVerifier& verifier() const { return *verifier_; }

  // Only in memory.
  template <typename T>
  std::span<T> Fill(size_t array) {
    return {const_cast<T*>(Unverified<T>(array)), sizes_[array] / sizeof(T)};
  }

  // In a file these verify the items' checksums, once, and throw Error if they are damaged.
  template <typename T>
  std::span<const T> Read(size_t array, size_t first, size_t count) const {
    if (verifier_) verifier_->Verify(offsets_[array] + first * sizeof(T), count * sizeof(T));
    return {Unverified<T>(array) + first, count};
  }
  template <typename T>
  std::span<const T> Read(size_t array) const {
    return Read<T>(array, 0, sizes_[array] / sizeof(T));
  }
  template <typename T>
  const T& At(size_t array, size_t item) const {
    return Read<T>(array, item, 1)[0];
  }

  // For a kernel, which may use only the items that have been read as above.
  template <typename T>
  const T* Unverified(size_t array) const {
    return reinterpret_cast<const T*>(bytes_.data() + offsets_[array]);
  }

 private:
  std::vector<uint64_t> sizes_;
  std::vector<uint64_t> offsets_;  // and the end
  ByteSpan bytes_;
  std::shared_ptr<const void> owner_;  // of the bytes, in memory
  std::optional<ChunkVerifier> verifier_;
};

}  // namespace circa
