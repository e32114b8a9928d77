// Memory for bulk data: aligned for any vector width, on huge pages when large, and not cleared.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace circa {

inline constexpr size_t kCacheLine = 64;

void* AllocateBulk(size_t bytes);
void FreeBulk(void* memory, size_t bytes) noexcept;

// NOLINTBEGIN(readability-identifier-naming): the standard fixes an allocator's names
template <typename T>
struct BulkAllocator {
  using value_type = T;

  BulkAllocator() = default;
  template <typename U>
  explicit BulkAllocator(const BulkAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateBulk(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) noexcept { FreeBulk(memory, count * sizeof(T)); }

  template <typename U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <typename U, typename... Arguments>
  void construct(U* place, Arguments&&... arguments) {
    ::new (static_cast<void*>(place)) U(std::forward<Arguments>(arguments)...);
  }

  bool operator==(const BulkAllocator&) const = default;
};
// NOLINTEND(readability-identifier-naming)

// A std::vector whose resize(n) leaves new numbers uninitialised.
template <typename T>
using Buffer = std::vector<T, BulkAllocator<T>>;

}  // namespace circa
