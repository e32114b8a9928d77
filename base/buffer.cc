#include "base/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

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

// Keeps the last few mappings that were freed, since clearing fresh pages can take a quarter of a
// load's time. The system may take them back whenever it is short of memory.
class SpareMappings {
 public:
  void* Take(size_t size) {
    const std::scoped_lock lock(mutex_);
    Mapping* best = nullptr;
    for (Mapping& spare : spares_) {
      const bool fits = spare.size >= size && spare.size <= size + size / 4;
      if (fits && (best == nullptr || spare.size < best->size)) best = &spare;
    }
    if (best == nullptr) return nullptr;
    const auto [memory, mapped] = std::exchange(*best, {});
    bytes_ -= mapped;
    if (mapped > size) munmap(memory + size, mapped - size);
    return memory;
  }

  void Give(char* memory, size_t size) {
    if (size > kMostBytes / 2) {
      munmap(memory, size);
      return;
    }
    madvise(memory, size, MADV_FREE);
    const std::scoped_lock lock(mutex_);
    bytes_ += size;
    Mapping added{memory, size};
    do {
      const Mapping oldest = std::exchange(spares_[next_], std::exchange(added, {}));
      next_ = (next_ + 1) % spares_.size();
      bytes_ -= oldest.size;
      if (oldest.size > 0) munmap(oldest.memory, oldest.size);
    } while (bytes_ > kMostBytes);
  }

 private:
  struct Mapping {
    char* memory = nullptr;
    size_t size = 0;
  };
  static constexpr size_t kMostBytes = size_t{128} << 20;

  std::mutex mutex_;
  std::array<Mapping, 48> spares_;
  size_t next_ = 0;
  size_t bytes_ = 0;
};

constinit SpareMappings spare_mappings;

// AddressSanitizer guards only what comes from the heap.
bool IsOnHeap(size_t bytes) { return kSanitizesAddresses || bytes < kHugePage; }

}  // namespace

void* AllocateBulk(size_t bytes) {
  if (bytes >= kHugePage) MemoryCap::Take(bytes);
  if (IsOnHeap(bytes)) return ::operator new(bytes, std::align_val_t{kCacheLine});
  const size_t size = RoundUp(bytes, kPage);
  if (void* spare = spare_mappings.Take(size)) return spare;
  void* mapped =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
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
    ::operator delete(memory, std::align_val_t{kCacheLine});
  } else {
    spare_mappings.Give(static_cast<char*>(memory), RoundUp(bytes, kPage));
  }
}

}  // namespace circa
