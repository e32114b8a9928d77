#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/paced.h"
#include "base/parallel.h"

namespace circa {

// Finds the places of `count` items in a stable order by `bucket_of(item)`, and calls
// `put(item, place)` for each, which may overwrite what gave that item's bucket. Returns the first
// place of each bucket, and `count`. Each of `parts` threads takes a Place for every bucket.
template <typename Place, typename BucketOf, typename Put>
Buffer<Place> CountingSort(size_t count, size_t buckets, size_t parts, const BucketOf& bucket_of,
                           const Put& put) {
  // A part counts a bucket in the next one's cell, which its items then move up to their end.
  std::vector<Buffer<Place>> cells(parts);
  const auto for_items = [&](const auto& visit) {
    ForParts(count, parts, [&](size_t part, size_t first, size_t end) {
      PacedGrow(cells[part], buckets + 1, 0);
      PacedFor(end - first, [=, next = cells[part].data() + 1](size_t i) {
        visit(first + i, next[bucket_of(first + i)]++);
      });
    });
  };
  for_items([](size_t /*item*/, Place /*count*/) {});
  size_t total = 0;
  PacedRuns(buckets, [&](size_t begin, size_t end) {
    auto next = static_cast<Place>(total);
    for (size_t bucket = begin; bucket < end; ++bucket) {
      for (Buffer<Place>& own : cells) next += std::exchange(own[bucket + 1], next);
    }
    total = next;
  });
  for_items(put);
  return std::move(cells.back());
}

}  // namespace circa
