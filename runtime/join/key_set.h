#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "base/vector.h"
#include "kernels/look_up.h"
#include "runtime/aggregate/group_index.h"

namespace circa {

// One vector for each part of a key, with at most a tile of rows.
using KeyColumns = std::span<const Vector* const>;

class KeyWriter;

// Makes one word of each key whose integers lie within some ranges.
struct KeyPacking {
  struct Part {
    int64_t least = 0;
    uint64_t span = 0;  // the greatest less the least
  };

  // A key outside the ranges becomes `count`.
  void Pack(KeyColumns keys, size_t rows, uint64_t* packed) const;

  std::vector<Part> parts;
  uint64_t count = 1;  // of the keys within them
};

// For keys that do not pack: strings that are equal just if they are, and which `writer` owns.
const std::string_view* BytesOfKeys(KeyColumns keys, size_t rows, KeyWriter& writer);
// Sets the entry of each key that has a NULL to `none`.
void MissNullKeys(KeyColumns keys, std::span<uint32_t> entries, uint32_t none);

// Numbers the distinct keys of a table from 0. Integers that lie close together are ranked in a
// bitmap, and other keys are hashed. Once sealed it is immutable, and safe to share.
class KeySet {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // For each part: the range of its stored integers, if they have at most 64 bits.
  KeySet(std::span<const std::optional<IntegerRange>> ranges, uint64_t rows, uint64_t memory_limit);

  bool is_ranked() const { return is_ranked_; }
  // How many threads may call Add at once, each for a part of its own.
  size_t parts() const { return std::max<size_t>(parts_.size(), 1); }
  // Gives each key, of which none is NULL, a number that Seal replaces.
  void Add(size_t part, KeyColumns keys, size_t rows, uint32_t* numbers);
  // Spares a hash table the steps of its growth.
  void Expect(size_t keys) {
    if (!is_ranked_) hashed_.MakeRoom(keys);
  }
  // Takes numbers that Add gave, and any kNone, which becomes size().
  void Seal(std::span<uint32_t> numbers);

  uint32_t size() const { return size_; }
  // About, also before it is sealed, and without the scratch of further parts.
  size_t bytes() const;

  // Gives size() for a key that is absent or has a NULL.
  void Find(KeyColumns keys, size_t rows, uint32_t* entries) const;

  // The entries that keys within some ranges can have.
  struct Reach {
    std::optional<CodeRange> entries;
    bool may_miss = true;
  };
  Reach ReachOf(std::span<const std::optional<IntegerRange>> ranges) const;

  // What it is made of. Either it is ranked, or it hashes words or bytes.
  bool is_packed() const { return is_packed_; }
  const KeyPacking& packing() const { return packing_; }
  std::span<const RankedSet::Run> runs() const { return runs_; }
  const GroupIndex& hashed() const { return hashed_; }

 private:
  void MergeParts();
  uint32_t KeysBelow(uint64_t packed) const;
  // Hashed keys have all numbers below their count.
  RankedSet Ranks() const;

  KeyPacking packing_;
  bool is_packed_ = true;
  bool is_ranked_ = false;
  Buffer<RankedSet::Run> runs_;                // empty if every packed key occurs
  std::vector<Buffer<RankedSet::Run>> parts_;  // until they are merged into those
  GroupIndex hashed_{0};
  size_t text_bytes_ = 0;
  uint32_t size_ = 0;
};

}  // namespace circa
