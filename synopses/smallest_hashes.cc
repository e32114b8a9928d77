#include "synopses/smallest_hashes.h"

#include <algorithm>
#include <bit>

namespace circa {

std::vector<uint64_t> SmallestHashes::List() const {
  std::vector<uint64_t> hashes(size_ + 1);
  size_t count = 0;
  for (const uint64_t entry : table_) {
    hashes[count] = entry;
    count += entry != 0 ? 1 : 0;
  }
  hashes.resize(count);
  if (count == 0) return hashes;
  count = std::min(count, k_);
  std::ranges::nth_element(hashes, hashes.begin() + static_cast<ptrdiff_t>(count) - 1);
  hashes.resize(count);
  return hashes;
}

void SmallestHashes::MakeRoom() {
  constexpr size_t kLeastRoom = 8;
  const std::vector<uint64_t> kept = List();
  if (kept.size() == k_) limit_ = kept.back();
  size_ = kept.size();
  room_ = std::min(std::max(kLeastRoom, 4 * size_), 2 * k_);
  table_.assign(std::bit_ceil(2 * room_), 0);
  for (const uint64_t hash : kept) Entry(hash) = hash;
}

void SmallestHashes::Merge(const SmallestHashes& other) {
  for (const uint64_t entry : other.table_) {
    if (entry != 0) Offer(entry);
  }
}

}  // namespace circa
