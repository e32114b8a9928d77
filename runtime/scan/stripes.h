// Shares a scan among threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "storage/tile.h"

namespace circa {

// How many stripes balance the load without their upkeep showing. It depends on the rows alone.
size_t StripesForRows(uint64_t rows);

// Among how many threads to share rows, if each needs a table of its own. Those after the first
// are scratch, and together take at most 4 bytes a row and an eighth of `memory_limit`.
size_t PartsWithTables(uint64_t rows, uint64_t table_bytes, uint64_t memory_limit = UINT64_MAX);

// `count` runs of about as many blocks each, in order, cut between tiles. Some may be empty.
std::vector<std::vector<Piece>> CutIntoStripes(std::span<const Piece> pieces, size_t count);

// Runs task(0) to task(count − 1) on the threads of the calling arena, or a single one in place.
// Each runs under the caller's watch.
void ForEachInParallel(size_t count, const std::function<void(size_t)>& task);
// The same, but task(i) runs on the NUMA node of `reads(i)`, the segment that it mostly reads,
// unless another node is idle. That may be null. It is called only where the threads span several
// nodes.
void ForEachInParallel(size_t count, const std::function<const Segment*(size_t)>& reads,
                       const std::function<void(size_t)>& task);
// The same for task(i) that reads stripes[i].
void ForEachStripe(const Table& table, std::span<const std::vector<Piece>> stripes,
                   const std::function<void(size_t)>& task);

}  // namespace circa
