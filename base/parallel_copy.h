// Fills large buffers on the threads of the calling arena. Most of that time goes to mapping pages.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include "base/buffer.h"
#include "base/paced.h"
#include "base/parallel.h"

namespace circa {

// As PacedRuns, in any order. A thread takes at least a huge page of `T` at a time.
template <typename T, typename Visit>
void ParallelRuns(size_t count, const Visit& visit) {
  constexpr size_t kShare = kHugePage / sizeof(T);
  if (count < 2 * kShare) return PacedRuns(count, visit);
  ParallelFor((count + kShare - 1) / kShare, [&](size_t share) {
    const size_t first = share * kShare;
    PacedRuns(std::min(kShare, count - first),
              [&](size_t begin, size_t end) { visit(first + begin, first + end); });
  });
}

template <typename T>
void CopyInParallel(std::span<const T> from, T* to) {
  ParallelRuns<T>(from.size(), [&](size_t begin, size_t end) {
    std::copy(from.data() + begin, from.data() + end, to + begin);
  });
}

// As PacedTouch.
template <typename T>
void TouchInParallel(std::span<T> items) {
  constexpr size_t kShare = 2 * kHugePage / sizeof(T);
  const size_t shares = items.size() / kShare;
  if (shares < 2) return PacedTouch(items);
  ParallelFor(shares, [&](size_t share) {
    PacedTouch(items.subspan(share * kShare, share + 1 < shares ? kShare : std::dynamic_extent));
  });
}

// As PacedGrow without a value. It reserves no more than `count`.
template <typename T>
void GrowInParallel(Buffer<T>& items, size_t count) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (count > items.capacity()) {
    Buffer<T> larger;
    larger.reserve(count);
    GrowInParallel(larger, count);
    CopyInParallel<T>(items, larger.data());
    items = std::move(larger);
    return;
  }
  if (!std::is_trivially_default_constructible_v<T> && count > items.size()) {
    ParallelRuns<T>(count - items.size(),
                    [added = items.data() + items.size()](size_t begin, size_t /*end*/) {
                      std::construct_at(added + begin);
                    });
  }
  PacedGrow(items, count);
}

// As PacedAppend.
template <typename T>
void AppendInParallel(Buffer<T>& items, const Buffer<T>& more) {
  const size_t size = items.size();
  PacedReserve(items, size + more.size());
  GrowInParallel(items, size + more.size());
  CopyInParallel<T>(more, items.data() + size);
}

}  // namespace circa
