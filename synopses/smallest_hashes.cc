#include "synopses/smallest_hashes.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace circa {

std::vector<uint64_t> SmallestHashes::UpTo(uint64_t limit) const {
  std::vector<uint64_t> hashes(size_ + 1);
  size_t count = 0;
  for (const uint64_t entry : table_) {
    hashes[count] = entry;
    count += entry - 1 < limit ? 1 : 0;
  }
  hashes.resize(count);
  return hashes;
}

std::vector<uint64_t> SmallestHashes::List() const {
  std::vector<uint64_t> hashes = UpTo(limit_);
  if (hashes.empty()) return hashes;
  const size_t count = std::min(hashes.size(), k_);
  std::ranges::nth_element(hashes, hashes.begin() + static_cast<ptrdiff_t>(count) - 1);
  hashes.resize(count);
  return hashes;
}

void SmallestHashes::MakeRoom() {
  // Hashes are uniform, so a limit that keeps a few more than k can be had without selecting.
  const auto k = static_cast<double>(k_);
  const double share = (k + 3 * std::sqrt(k)) / static_cast<double>(size_ + 1);
  const uint64_t guess =
      share < 1 ? static_cast<uint64_t>(static_cast<double>(limit_) * share) | 1 : limit_;
  std::vector<uint64_t> kept = UpTo(guess);
  if (size_ < k_ || (kept.size() >= k_ && 2 * kept.size() <= 3 * k_)) {
    limit_ = guess;
  } else {
    kept = List();
    limit_ = kept.back();
  }
  constexpr size_t kLeastRoom = 8;
  size_ = kept.size();
  room_ = std::min(std::max(kLeastRoom, 4 * size_), 2 * k_);
  // While it fits the cache, a sparse table spares mispredicted collisions.
  constexpr size_t kCachedEntries = 1 << 15;
  table_.assign(std::bit_ceil(std::max(2 * room_, std::min(8 * room_, kCachedEntries))), 0);
  for (const uint64_t hash : kept) Entry(hash) = hash;
}

void SmallestHashes::Offer(std::span<uint64_t> hashes) {
  // Most that are too large, or at home in the table already, are dropped without a branch.
  size_t count = hashes.size();
  if (!table_.empty()) {
    const size_t last = table_.size() - 1;
    const uint64_t* table = table_.data();
    const uint64_t limit = limit_;
    count = 0;
    for (const uint64_t hash : hashes) {
      hashes[count] = hash;
      count += static_cast<size_t>(hash <= limit) &
               static_cast<size_t>(table[(hash >> 1) & last] != (hash | 1));
    }
  }
  for (const uint64_t hash : hashes.first(count)) Offer(hash);
}

void SmallestHashes::Merge(const SmallestHashes& other) {
  for (const uint64_t entry : other.table_) {
    if (entry != 0) Offer(entry);
  }
}

}  // namespace circa
