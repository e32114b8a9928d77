#include "runtime/scan/stripes.h"

#include <algorithm>
#include <bit>

#include "base/parallel.h"
#include "runtime/team.h"
#include "storage/placement.h"

namespace circa {
namespace {

auto UnderThisWatch(const std::function<void(size_t)>& task) {
  return [&task, watch = WatchScope::Current()](size_t i) {
    const WatchScope scope(watch);
    task(i);
  };
}

}  // namespace

size_t StripesForRows(uint64_t rows) {
  constexpr uint64_t kFewestRows = 1 << 16;
  constexpr uint64_t kMostStripes = 128;
  return std::bit_floor(std::clamp<uint64_t>(rows / kFewestRows, 1, kMostStripes));
}

size_t PartsWithTables(uint64_t rows, uint64_t table_bytes, uint64_t memory_limit) {
  const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  const uint64_t spare = std::min(rows * sizeof(uint32_t), memory_limit / 8);
  return std::min({StripesForRows(rows), threads, 1 + spare / (table_bytes + 1)});
}

std::vector<std::vector<Piece>> CutIntoStripes(std::span<const Piece> pieces, size_t count) {
  size_t blocks = 0;
  for (const Piece& piece : pieces) blocks += piece.blocks;
  std::vector<std::vector<Piece>> stripes(count);
  size_t placed = 0;
  for (Piece piece : pieces) {
    while (piece.blocks > 0) {
      const size_t stripe = placed * count / blocks;
      const size_t room = ((stripe + 1) * blocks + count - 1) / count - placed;
      const size_t end = (piece.first + room + kTileBlocks - 1) / kTileBlocks * kTileBlocks;
      const size_t taken = std::min(piece.blocks, end - piece.first);
      stripes[stripe].push_back({piece.segment, piece.first, taken});
      piece = {piece.segment, piece.first + taken, piece.blocks - taken};
      placed += taken;
    }
  }
  return stripes;
}

void ForEachInParallel(size_t count, const std::function<void(size_t)>& task) {
  if (count == 1) return task(0);
  ParallelFor(count, task, tbb::simple_partitioner());
}

void ForEachInParallel(size_t count, const std::function<const Segment*(size_t)>& reads,
                       const std::function<void(size_t)>& task) {
  Team* team = Team::OfSeveralNodes();
  if (team == nullptr || count <= 1) return ForEachInParallel(count, task);
  std::vector<size_t> homes(count);
  for (size_t i = 0; i < count; ++i) {
    if (const Segment* segment = reads(i)) homes[i] = HomeNode(*segment);
  }
  team->ForEachNear(homes, UnderThisWatch(task));
}

void ForEachStripe(const Table& table, std::span<const std::vector<Piece>> stripes,
                   const std::function<void(size_t)>& task) {
  const auto reads = [&](size_t i) {
    const auto longest = std::ranges::max_element(stripes[i], {}, &Piece::blocks);
    return stripes[i].empty() ? nullptr : table.segments[longest->segment].get();
  };
  ForEachInParallel(stripes.size(), reads, task);
}

}  // namespace circa
