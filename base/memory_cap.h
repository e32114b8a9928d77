#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "circa/error.h"

namespace circa {

// A Watch that derives from this has the large buffers of its threads counted.
class MemoryCap {
 public:
  // From now on they may grow by that much, beyond which allocating one throws OverMemoryLimit.
  void CapMemory(uint64_t bytes, uint64_t memory_limit);

  // These apply to the calling thread's watch.
  static void Take(size_t bytes);
  static void Give(size_t bytes) noexcept;
  static uint64_t Room();

 protected:
  ~MemoryCap() = default;

 private:
  std::atomic<int64_t> room_ = INT64_MAX / 2;
  uint64_t limit_ = 0;
};

struct OverMemoryLimit : Error {
  using Error::Error;
};

// Throws that for `what`, which needs at least `bytes`.
[[noreturn]] void RefuseForMemory(std::string_view what, double bytes, uint64_t memory_limit);

}  // namespace circa
