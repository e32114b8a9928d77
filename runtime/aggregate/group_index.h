#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/vector.h"

namespace circa {

// Gives each group a slot. Keys are all packed or all strings of bytes. A dense index has a slot
// for every packed key, which is that key. The others number groups in order of appearance.
class GroupIndex {
 public:
  // `dense_slots` is 0 for an index that hashes.
  explicit GroupIndex(size_t dense_slots) : dense_slots_(dense_slots) {}

  bool is_dense() const { return dense_slots_ > 0; }
  size_t size() const { return is_dense() ? dense_slots_ : words_.size(); }
  uint64_t PackedKey(size_t slot) const { return is_dense() ? slot : words_[slot]; }
  std::string_view BytesKey(size_t slot) const { return texts_[slot]; }

  // Adds the new ones of at most a tile of keys. Returns their slots: `keys` or `slots`.
  const int64_t* Find(const int64_t* keys, size_t count, int64_t* slots);
  void Find(const std::string_view* keys, size_t count, int64_t* slots);
  // The same for an index that hashes, but it adds none, and gives size() for those.
  void Locate(const int64_t* keys, size_t count, uint32_t* slots) const;
  void Locate(const std::string_view* keys, size_t count, uint32_t* slots) const;

  // Adds the keys of another index, on the threads of the calling arena. Both hash. Returns the
  // slot here of each of the other's. Locate may not follow before Find or MakeRoom has.
  Buffer<uint32_t> Absorb(const GroupIndex& other);

  // For that many more keys.
  void MakeRoom(size_t count);
  // For that many keys in all, but not for their entries. It touches no new page.
  void Reserve(size_t keys);

 private:
  // The entries of one cache line, which are filled in order and compared all at once.
  struct alignas(kCacheLine) Bucket {
    static constexpr size_t kEntries = 8;
    using Four = uint32_t __attribute__((vector_size(16)));

    // The slot of the entry with that check. It is 0 if there is none, and arbitrary if several.
    uint32_t Guess(uint32_t check) const;
    bool Has(uint32_t check) const;
    size_t Used() const;

    std::array<Four, 2> checks;  // the bottom of the hash, or 0 for a free entry
    std::array<Four, 2> slots;
  };

  // `absent(i, bucket, check)` gives the slot of a key whose search ended in a bucket with room.
  template <typename Slot, typename Same, typename Absent>
  void Probe(const int64_t* words, size_t count, Slot* slots, const Same& same,
             const Absent& absent) const;
  void Enlarge(size_t keys);
  void EnterRest();
  void Enter(size_t bucket, uint32_t check, size_t slot);
  size_t Insert(uint64_t word, size_t bucket, uint32_t check);

  size_t dense_slots_;
  Buffer<Bucket> buckets_;
  size_t unentered_ = 0;    // the last slots, which have no entries yet
  Buffer<uint64_t> words_;  // by slot: the packed key, or the hash of the bytes
  Buffer<std::string_view> texts_;
  std::vector<std::shared_ptr<TextArena>> arenas_;  // its own, and then those that it has absorbed
};

}  // namespace circa
