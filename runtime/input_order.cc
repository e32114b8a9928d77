#include "runtime/input_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/paced.h"
#include "kernels/encode.h"

namespace circa {
namespace {

// Rows of one segment, by ascending rank: their place among all of that segment's as loaded.
struct Ranked {
  Buffer<uint32_t> ranks;
  Buffer<uint32_t> positions;
};

// A segment without columns has no order to restore.
void Shuffle(decltype(Permute)* direction, const Segment& segment, std::span<uint32_t> rows) {
  if (segment.columns.empty()) return;
  PacedRuns(rows.size(), [&](size_t begin, size_t end) {
    direction(segment.id, segment.rows, rows.subspan(begin, end - begin));
  });
}

Buffer<uint32_t> FirstSetBits(std::span<const uint64_t> bits, size_t count) {
  Buffer<uint32_t> places(count);
  size_t found = 0;
  for (size_t word = 0; found < count; ++word) {
    for (uint64_t rest = bits[word]; rest != 0 && found < count; rest &= rest - 1)
      places[found++] = static_cast<uint32_t>(word * 64 + std::countr_zero(rest));
  }
  return places;
}

// Tries rank after rank.
Ranked Walk(const ChosenRows& chosen, size_t wanted) {
  Ranked rows{Buffer<uint32_t>(wanted + kBlockRows), Buffer<uint32_t>(wanted + kBlockRows)};
  size_t found = 0;
  for (uint32_t first = 0; found < wanted; first += kBlockRows) {
    std::array<uint32_t, kBlockRows> block;
    const auto positions =
        std::span(block).first(std::min<size_t>(kBlockRows, chosen.segment.rows - first));
    std::iota(positions.begin(), positions.end(), first);
    Shuffle(Unpermute, chosen.segment, positions);
    for (uint32_t i = 0; i < positions.size(); ++i) {
      rows.ranks[found] = first + i;
      rows.positions[found] = positions[i];
      found += chosen.bits[positions[i] / 64] >> (positions[i] % 64) & 1;
    }
  }
  rows.ranks.resize(wanted);
  rows.positions.resize(wanted);
  return rows;
}

// Sorts the ranks of all chosen rows, by marking them.
Ranked Mark(const ChosenRows& chosen, size_t wanted) {
  Buffer<uint32_t> ranks = FirstSetBits(chosen.bits, chosen.count);
  Shuffle(Permute, chosen.segment, ranks);
  Buffer<uint64_t> marks;
  PacedGrow(marks, chosen.bits.size(), 0);
  PacedForEach(ranks, [&](uint32_t rank) { marks[rank / 64] |= uint64_t{1} << (rank % 64); });
  Ranked rows{FirstSetBits(marks, wanted)};
  PacedAppend(rows.positions, rows.ranks);
  Shuffle(Unpermute, chosen.segment, rows.positions);
  return rows;
}

Ranked LeadingRows(const ChosenRows& chosen, uint64_t limit) {
  if (chosen.count == 0) return {};
  const size_t wanted = std::min<uint64_t>(chosen.count, limit);
  const size_t walked = wanted * chosen.segment.rows / chosen.count;
  return walked < 3 * chosen.count ? Walk(chosen, wanted) : Mark(chosen, wanted);
}

}  // namespace

void ChosenRows::Add(const Tile& tile, RowChoice rows) {
  PacedGrow(bits, BlocksFor(segment.rows) * kBlockWords, 0);
  std::copy_n(rows.mask->words.begin(), tile.blocks() * kBlockWords, &bits[tile.first_row() / 64]);
  count += rows.count;
}

Buffer<RowId> InInputOrder(std::span<const ChosenRows> run, uint64_t limit) {
  const Ranked body = LeadingRows(run[0], limit);
  const Ranked head = run.size() > 1 ? LeadingRows(run[1], limit) : Ranked();
  Buffer<uint32_t> places = head.positions;
  if (!places.empty() && !run[1].segment.columns.empty()) {
    run[1].segment.ToInputOrder(places);
  } else {
    std::ranges::fill(places, kSegmentRows * 2);
  }
  Buffer<RowId> rows(std::min<uint64_t>(body.ranks.size() + places.size(), limit));
  size_t next = 0;  // of the head
  PacedFor(rows.size(), [&](size_t row) {
    // Of the rows before a head's row, its rank are the head's and the others the body's.
    const size_t i = row - next;
    if (next < places.size() &&
        (i == body.ranks.size() || places[next] - head.ranks[next] <= body.ranks[i])) {
      rows[row] = {run[1].index, head.positions[next++]};
    } else {
      rows[row] = {run[0].index, body.positions[i]};
    }
  });
  return rows;
}

}  // namespace circa
