#include "base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <span>

#include "base/interrupt.h"
#include "base/memory_cap.h"
#include "base/sanitizer.h"

namespace circa {
namespace {

constexpr size_t kPage = size_t{64} << 10;  // a multiple of the page size on every target

size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// The first touch of a huge page cannot be interrupted, and takes milliseconds in a virtual
// machine.
int PageAdvice() {
  const Watch* watch = WatchScope::Current();
  return watch != nullptr && watch->IsHurried() ? MADV_NOHUGEPAGE : MADV_HUGEPAGE;
}

// From this size on, a mapping is whole huge pages, so that it can be split and joined.
constexpr size_t kLarge = 8 * kHugePage;

size_t MappedSize(size_t bytes) {
  return RoundUp(bytes, bytes > kLarge - kPage ? kHugePage : kPage);
}

// Keeps freed mappings, since clearing fresh pages can take half of a large query's time. The
// system may take them back whenever it is short of memory.
class SpareMappings {
 public:
  // Null if the caller has to map it.
  void* Take(size_t size) {
    const std::scoped_lock lock(mutex_);
    peak_ = std::max(peak_, used_ += size);
    Mapping* best = nullptr;
    for (Mapping& spare : Spares()) {
      const bool fits = spare.size >= size && (size >= kLarge || spare.size <= size + size / 4);
      if (fits && (best == nullptr || spare.size <= best->size)) best = &spare;
    }
    if (best == nullptr) {
      Trim();
      return nullptr;
    }
    const Mapping taken = Remove(best);
    const Mapping rest{taken.memory + size, taken.size - size};
    if (size >= kLarge && rest.size > 0) {
      Add(rest);
    } else if (rest.size > 0) {
      munmap(rest.memory, rest.size);
    }
    return taken.memory;
  }

  // `memory` is null if the caller could not map it.
  void Give(char* memory, size_t size) {
    const bool is_kept = memory != nullptr && size <= kMostBytes / 2;
    if (memory != nullptr) is_kept ? madvise(memory, size, MADV_FREE) : munmap(memory, size);
    const std::scoped_lock lock(mutex_);
    used_ -= size;
    if (!is_kept) return;
    Mapping given{memory, size};
    for (size_t i = count_; size >= kLarge && i-- > 0;) {
      const Mapping spare = spares_[i];
      const bool touches =
          spare.memory + spare.size == given.memory || given.memory + given.size == spare.memory;
      if (!touches || spare.size % kHugePage != 0) continue;
      given = {std::min(spare.memory, given.memory), given.size + Remove(&spares_[i]).size};
    }
    Add(given);
    Trim();
  }

  void DropAll() {
    const std::scoped_lock lock(mutex_);
    KeepAtMost(0);
  }

 private:
  struct Mapping {
    char* memory = nullptr;
    size_t size = 0;
  };
  static constexpr size_t kMostBytes = size_t{1} << 30;
  static constexpr size_t kAlwaysAllowed = size_t{128} << 20;

  std::span<Mapping> Spares() { return std::span(spares_).first(count_); }

  void Add(Mapping spare) {
    spares_[count_++] = spare;
    bytes_ += spare.size;
  }

  Mapping Remove(Mapping* spare) {
    const Mapping removed = *spare;
    std::copy(spare + 1, spares_.data() + count_--, spare);
    bytes_ -= removed.size;
    return removed;
  }

  // So that the spares add little to the peak of what is in use.
  void Trim() {
    KeepAtMost(std::min(kMostBytes, peak_ - used_ + std::max(kAlwaysAllowed, peak_ / 4)));
  }

  void KeepAtMost(size_t most) {
    while (bytes_ > most || count_ == spares_.size()) {
      const Mapping oldest = Remove(spares_.data());
      munmap(oldest.memory, oldest.size);
    }
  }

  std::mutex mutex_;
  std::array<Mapping, 384> spares_;  // the oldest first
  size_t count_ = 0;
  size_t bytes_ = 0;
  size_t used_ = 0;
  size_t peak_ = 0;
};

constinit SpareMappings spare_mappings;

// Keeps the last few blocks of middling size that were freed. The heap would return their pages to
// the system, and faulting them in again can take half of a small query's time.
class SpareBlocks {
 public:
  // Rounds up by less than an eighth, so that similar requests share blocks. It is 0 for a block
  // that is not kept.
  static size_t SizeFor(size_t bytes) {
    constexpr size_t kLeast = size_t{128} << 10;
    return kSanitizesAddresses || bytes < kLeast ? 0 : RoundUp(bytes, std::bit_floor(bytes) / 8);
  }

  void* Take(size_t size) {
    const std::scoped_lock lock(mutex_);
    for (size_t age = 1; age <= blocks_.size(); ++age) {
      Block& block = blocks_[(next_ - age) % blocks_.size()];
      if (block.size == size) return Remove(block);
    }
    return nullptr;
  }

  void Give(void* memory, size_t size) {
    const std::scoped_lock lock(mutex_);
    // The newest place is often free again.
    if (blocks_[(next_ - 1) % blocks_.size()].size == 0) --next_;
    for (size_t i = next_; i == next_ || bytes_ + size > kMostBytes; ++i)
      ::operator delete(Remove(blocks_[i % blocks_.size()]), std::align_val_t{kCacheLine});
    blocks_[next_++ % blocks_.size()] = {memory, size};
    bytes_ += size;
  }

 private:
  struct Block {
    void* memory = nullptr;
    size_t size = 0;
  };
  static constexpr size_t kMostBytes = size_t{32} << 20;

  void* Remove(Block& block) {
    bytes_ -= block.size;
    return std::exchange(block, {}).memory;
  }

  std::mutex mutex_;
  std::array<Block, 128> blocks_;  // a ring, whose oldest is at `next_`
  size_t next_ = 0;
  size_t bytes_ = 0;
};

constinit SpareBlocks spare_blocks;

// AddressSanitizer guards only what comes from the heap.
bool IsOnHeap(size_t bytes) { return kSanitizesAddresses || bytes < kHugePage; }

}  // namespace

void* AllocateBulk(size_t bytes) {
  if (bytes >= kHugePage) MemoryCap::Take(bytes);
  if (IsOnHeap(bytes)) {
    const size_t kept = SpareBlocks::SizeFor(bytes);
    void* spare = kept > 0 ? spare_blocks.Take(kept) : nullptr;
    return spare != nullptr ? spare
                            : ::operator new(std::max(bytes, kept), std::align_val_t{kCacheLine});
  }
  const size_t size = MappedSize(bytes);
  if (void* spare = spare_mappings.Take(size)) return spare;
  const auto map = [&] {
    return mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                0);
  };
  void* mapped = map();
  if (mapped == MAP_FAILED) {
    // The spares count against a limit on the address space.
    spare_mappings.DropAll();
    mapped = map();
  }
  if (mapped == MAP_FAILED) {
    spare_mappings.Give(nullptr, size);
    throw std::bad_alloc();
  }
  // Only a range that starts on a huge page's boundary can be backed by huge pages throughout.
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t lead = RoundUp(address, kHugePage) - address;
  char* memory = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(memory + size, kHugePage - lead);
  madvise(memory, size, PageAdvice());
  return memory;
}

void AdviseHugePages(void* memory, size_t bytes) {
  if (bytes >= kHugePage) {
    // Its release goes unseen, so it only has to fit by itself.
    MemoryCap::Take(bytes);
    MemoryCap::Give(bytes);
  }
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, PageAdvice());
  }
}

void FreeBulk(void* memory, size_t bytes) noexcept {
  if (bytes >= kHugePage) MemoryCap::Give(bytes);
  if (IsOnHeap(bytes)) {
    const size_t kept = SpareBlocks::SizeFor(bytes);
    kept > 0 ? spare_blocks.Give(memory, kept)
             : ::operator delete(memory, std::align_val_t{kCacheLine});
  } else {
    spare_mappings.Give(static_cast<char*>(memory), MappedSize(bytes));
  }
}

}  // namespace circa
