#include "base/memory_cap.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/interrupt.h"

namespace circa {
namespace {

std::string Size(double bytes) {
  if (bytes < 0x1p20) return fmt::format("{:.0f} bytes", bytes);
  return bytes < 0x1p30 ? fmt::format("{:.4g} MiB", bytes / 0x1p20)
                        : fmt::format("{:.4g} GiB", bytes / 0x1p30);
}

}  // namespace

void MemoryCap::CapMemory(uint64_t bytes, uint64_t memory_limit) {
  // A later part of a query does not get back what the earlier ones still hold.
  room_ = std::min(room_.load(), static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX / 2)));
  limit_ = memory_limit;
}

void MemoryCap::Take(size_t bytes) {
  auto* cap = dynamic_cast<MemoryCap*>(WatchScope::Current());
  if (cap == nullptr) return;
  const int64_t room = cap->room_ -= static_cast<int64_t>(bytes);
  if (room >= 0) return;
  Give(bytes);
  RefuseForMemory("the result and the work towards it",
                  static_cast<double>(cap->limit_) - static_cast<double>(room), cap->limit_);
}

void MemoryCap::Give(size_t bytes) noexcept {
  if (auto* cap = dynamic_cast<MemoryCap*>(WatchScope::Current()))
    cap->room_ += static_cast<int64_t>(bytes);
}

uint64_t MemoryCap::Room() {
  const auto* cap = dynamic_cast<MemoryCap*>(WatchScope::Current());
  return cap != nullptr ? std::max<int64_t>(cap->room_, 0) : INT64_MAX / 2;
}

void RefuseForMemory(std::string_view what, double bytes, uint64_t memory_limit) {
  throw OverMemoryLimit(
      fmt::format("cannot hold {}: the query needs at least {}, and the memory limit is {}. "
                  "Filter the tables, join on more keys, group on fewer, or raise memory_limit",
                  what, Size(bytes), Size(static_cast<double>(memory_limit))));
}

}  // namespace circa
