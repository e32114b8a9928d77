#include "base/buffer.h"

#include <sys/mman.h>

#include <cstdint>

namespace circa {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kPage = size_t{64} << 10;  // a multiple of the page size on every target

size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

void* AllocateBulk(size_t bytes) {
  if (bytes < kHugePage) return ::operator new(bytes, std::align_val_t{kCacheLine});
  const size_t size = RoundUp(bytes, kPage);
  void* mapped =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  // Only a range that starts on a huge page's boundary can be backed by huge pages throughout.
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t lead = RoundUp(address, kHugePage) - address;
  char* memory = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(memory + size, kHugePage - lead);
  madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void FreeBulk(void* memory, size_t bytes) noexcept {
  if (bytes < kHugePage) {
    ::operator delete(memory, std::align_val_t{kCacheLine});
  } else {
    munmap(memory, RoundUp(bytes, kPage));
  }
}

}  // namespace circa
