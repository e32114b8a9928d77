#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/join/key_set.h"
#include "storage/arrays.h"

namespace circa {

// A sealed KeySet as the first of some arrays, which may be in a file. A search reads only the few
// items that it needs.
class LayerKeys {
 public:
  enum Array : uint8_t { kShape, kParts, kRuns, kSlots, kStarts, kBytes, kArrays };

  static std::vector<uint64_t> SizesFor(const KeySet& keys);
  static void Write(const KeySet& keys, Arrays& arrays);

  // The arrays must outlive it.
  explicit LayerKeys(const Arrays& arrays);

  uint32_t size() const { return shape_.size; }
  // As in KeySet.
  void Find(KeyColumns keys, size_t rows, uint32_t* entries) const;

 private:
  struct Shape {
    uint64_t packed_keys;
    uint32_t size;
    uint16_t is_packed;
    uint16_t is_ranked;
  };

  void Rank(std::span<const uint64_t> words, uint32_t* entries) const;
  uint32_t FindHashed(std::string_view key) const;

  const Arrays& arrays_;
  Shape shape_;
  KeyPacking packing_;
};

}  // namespace circa
