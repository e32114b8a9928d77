#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace circa {

// The k smallest of the hashes that it is offered, whatever their order. It takes memory as they
// come, up to 32 words for each at first and 8 in the end. Hashes that differ only in their lowest
// bit count as one.
class SmallestHashes {
 public:
  explicit SmallestHashes(size_t k) : k_(k) {}

  size_t k() const { return k_; }
  bool empty() const { return size_ == 0; }
  // No larger hash can be among them.
  uint64_t limit() const { return limit_; }
  void Offer(uint64_t hash) {
    if (hash > limit_) return;
    hash |= 1;
    if (size_ >= room_) MakeRoom();
    uint64_t& entry = Entry(hash);
    if (entry == hash) return;
    ++size_;
    entry = hash;
  }
  // It may change the hashes.
  void Offer(std::span<uint64_t> hashes);
  void Prefetch(uint64_t hash) const {
    if (!table_.empty()) __builtin_prefetch(&table_[(hash >> 1) & (table_.size() - 1)], 1);
  }
  void Merge(const SmallestHashes& other);

  // At most k, of which the last is the largest.
  std::vector<uint64_t> List() const;

 private:
  // The one that holds the hash, or else the free one for it.
  uint64_t& Entry(uint64_t hash) {
    const size_t last = table_.size() - 1;
    size_t at = (hash >> 1) & last;
    while (std::min(table_[at], table_[at] ^ hash) != 0) at = (at + 1) & last;
    return table_[at];
  }
  std::vector<uint64_t> UpTo(uint64_t limit) const;
  void MakeRoom();

  size_t k_;
  uint64_t limit_ = UINT64_MAX;
  size_t size_ = 0;
  size_t room_ = 0;
  std::vector<uint64_t> table_;
};

}  // namespace circa
