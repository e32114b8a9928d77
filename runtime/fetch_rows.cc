// Decodes the wanted rows in stored order, and then gathers them in the order of the result. It
// takes one stretch of the result and few columns at a time, so that gathering stays in the cache.
#include "runtime/fetch_rows.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <unordered_map>

#include "base/paced.h"
#include "base/parallel.h"
#include "base/parallel_copy.h"
#include "kernels/texts.h"
#include "runtime/scan/batch.h"
#include "runtime/scan/stripes.h"
#include "runtime/scan/tally.h"

namespace circa {
namespace {

constexpr size_t kSegmentTiles = kSegmentRows / kTileRows;
// The least that is worth a task, and a stretch of its own.
constexpr size_t kManyRows = size_t{1} << 16;

struct WantedTile {
  Mask rows{};
  Piece piece;
  // For each word of the mask, and last for its end: the wanted rows that are stored before it.
  std::array<uint32_t, kTileRows / 64 + 1> before;
};

// Consecutive rows of the result.
struct Stretch {
  size_t first = 0;
  size_t end = 0;
  uint32_t least_segment = 0;
  uint32_t greatest_segment = 0;
};

// No two of them share a segment. Rows in the order of their loading give one for each run.
std::vector<Stretch> CutIntoStretches(const Table& table, std::span<const RowId> rows) {
  if (rows.size() < 2 * kManyRows) {
    const auto [least, greatest] = std::ranges::minmax(rows, {}, &RowId::segment);
    return {{0, rows.size(), least.segment, greatest.segment}};
  }
  std::vector<Stretch> spans(table.segments.size(), {rows.size(), 0});
  PacedFor(rows.size(), [&](size_t i) {
    Stretch& span = spans[rows[i].segment];
    if (span.end == 0) span = {i, 0, rows[i].segment, rows[i].segment};
    span.end = i + 1;
  });
  std::erase_if(spans, [](const Stretch& span) { return span.end == 0; });
  std::ranges::sort(spans, {}, &Stretch::first);
  std::vector<Stretch> stretches = {spans[0]};
  for (const Stretch& span : spans) {
    Stretch& open = stretches.back();
    if (span.first >= open.end && open.end - open.first >= kManyRows) {
      stretches.push_back(span);
    } else {
      open = {open.first, std::max(open.end, span.end),
              std::min(open.least_segment, span.least_segment),
              std::max(open.greatest_segment, span.greatest_segment)};
    }
  }
  return stretches;
}

size_t PartsFor(size_t stripes) {
  const size_t threads = tbb::this_task_arena::max_concurrency();
  return std::min(stripes, threads == 1 ? 1 : 2 * threads);
}

class StretchFetcher {
 public:
  StretchFetcher(const Program& program, std::span<const int> columns, std::span<const RowId> rows,
                 const Stretch& stretch)
      : program_(program), columns_(columns), first_(stretch.first) {
    rows = rows.subspan(stretch.first, stretch.end - stretch.first);
    const size_t tiles = (stretch.greatest_segment - stretch.least_segment + 1) * kSegmentTiles;
    if (LocateAll(rows, stretch)) return;
    // The time for few rows must not follow the size of the table.
    if (tiles > 64 * rows.size()) {
      Locate(rows, stretch.least_segment, std::unordered_map<size_t, uint32_t>());
    } else {
      Locate(rows, stretch.least_segment, PacedZeros<uint32_t>(tiles));
    }
  }

  // Fills its rows of `out`, and returns the bytes read. `texts` get what those rows point into.
  uint64_t Fetch(std::span<const int> nodes, std::span<Vector> out, std::span<Buffer<char>> texts) {
    std::vector<Vector> staged;
    for (const Vector& column : out)
      staged.emplace_back(column.type, sources_.size())
          .valid.resize(column.valid.empty() ? 0 : sources_.size());
    std::vector<TextArena> arenas(PartsFor(program_.StripesFor(order_.size() * kTileRows)));
    std::atomic<uint64_t> bytes = 0;
    ForParts(order_.size(), arenas.size(), [&](size_t i, size_t begin, size_t end) {
      bytes += Decode(nodes, std::span(order_).subspan(begin, end - begin), arenas[i], staged);
    });
    for (size_t i = 0; i < out.size(); ++i) Gather(staged[i], out[i], texts[i]);
    return bytes;
  }

 private:
  // False unless the rows are all those of their segments.
  bool LocateAll(std::span<const RowId> rows, const Stretch& stretch) {
    const Table& table = program_.table();
    std::vector<size_t> starts = {0};
    for (size_t i = stretch.least_segment; i <= stretch.greatest_segment; ++i) {
      starts.push_back(starts.back() + table.segments[i]->rows);
      if (starts.back() > rows.size()) return false;
    }
    for (size_t i = stretch.least_segment; i <= stretch.greatest_segment; ++i) {
      for (size_t first = 0; first < table.segments[i]->blocks(); first += kTileBlocks) {
        PacedPush(tiles_, {.piece = TileAt(i, first)});
        WantedTile& tile = tiles_.back();
        tile.rows.Fill(RowsIn(table, tile.piece));
        tile.before.front() = starts[i - stretch.least_segment] + first * kBlockRows;
        tile.before.back() = tile.before.front() + RowsIn(table, tile.piece);
      }
    }
    for (WantedTile& tile : tiles_) order_.push_back(&tile);
    sources_.resize(rows.size());
    ParallelRuns<RowId>(rows.size(), [&, least = stretch.least_segment](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i)
        sources_[i] = starts[rows[i].segment - least] + rows[i].position;
    });
    return true;
  }

  Piece TileAt(size_t segment, size_t first) const {
    const size_t blocks = program_.table().segments[segment]->blocks() - first;
    return {segment, first, std::min(kTileBlocks, blocks)};
  }

  // `numbers` maps each tile of the stretch's segments to 0.
  template <typename Numbers>
  void Locate(std::span<const RowId> rows, uint32_t least_segment, Numbers numbers) {
    sources_.resize(rows.size());
    PacedFor(rows.size(), [&](size_t i) {
      const auto [segment, position] = rows[i];
      uint32_t& number = numbers[(segment - least_segment) * kSegmentTiles + position / kTileRows];
      if (number == 0) {
        PacedPush(tiles_, {.piece = TileAt(segment, position / kTileRows * kTileBlocks)});
        number = static_cast<uint32_t>(tiles_.size());
      }
      sources_[i] = number - 1;
      tiles_[number - 1].rows.words[position % kTileRows / 64] |= uint64_t{1} << (position % 64);
    });
    for (WantedTile& tile : tiles_) order_.push_back(&tile);
    std::ranges::sort(order_, {}, Paced([](const WantedTile* tile) {
                        return std::pair(tile->piece.segment, tile->piece.first);
                      }));
    uint32_t count = 0;
    for (WantedTile* tile : order_) {
      Spend(16);
      for (size_t word = 0; word < kTileRows / 64; ++word) {
        tile->before[word] = count;
        if (tile->rows.words[word] != 0) count += CountBits(tile->rows.words[word]);
      }
      tile->before.back() = count;
    }
    ParallelRuns<RowId>(rows.size(), [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        const WantedTile& tile = tiles_[sources_[i]];
        const size_t row = rows[i].position % kTileRows;
        const uint64_t earlier = tile.rows.words[row / 64] & ((uint64_t{1} << (row % 64)) - 1);
        sources_[i] = tile.before[row / 64] + CountBits(earlier);
      }
    });
  }

  // Without the instruction, which the baseline target lacks, std::popcount is a call.
  static uint32_t CountBits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
  }

  // A lone row waits for a cache line of every plane, so those of a later tile are asked for early.
  [[gnu::always_inline]] void PrefetchLoneRow(const WantedTile& tile) const {
    if (tile.before.back() - tile.before.front() > 1) return;
    ForChosenRows({&tile.rows, 1}, [&](size_t row) {
      for (const int column : columns_) {
        const PlaneView& planes =
            program_.table().segments[tile.piece.segment]->columns[column].codes;
        for (int band = 0; band < planes.bands(); ++band) {
          const uint8_t* data =
              planes.data + planes.Offset(band, tile.piece.first + row / kBlockRows);
          for (int line = 0; line < planes.PlanesIn(band); ++line)
            __builtin_prefetch(data + line * kBlockBytes);
        }
      }
    });
  }

  uint64_t Decode(std::span<const int> nodes, std::span<WantedTile* const> tiles, TextArena& arena,
                  std::vector<Vector>& staged) const {
    Tile tile(program_.table());
    Tally tally(program_.table(), tile, columns_);
    Batch batch(program_, tile);
    for (size_t k = 0; k < tiles.size(); ++k) {
      const WantedTile& wanted = *tiles[k];
      const size_t first = wanted.before.front();
      const size_t count = wanted.before.back() - first;
      const bool has_next = k + 1 < tiles.size();
      if (has_next) PrefetchLoneRow(*tiles[k + 1]);
      tile.Open(wanted.piece, has_next && count > 2 * kTileBlocks ? tiles[k + 1]->piece : Piece{});
      tally.Enter(0);
      batch.Choose(wanted.rows, count, true);
      for (size_t i = 0; i < nodes.size(); ++i) {
        const Vector& values = batch.Values(nodes[i]);
        Vector& column = staged[i];
        VisitPhysical(column.type, [&]<typename T>(T) {
          std::copy_n(values.values<T>().data(), count, &column.values<T>()[first]);
        });
        if (!values.valid.empty() && !column.valid.empty()) {
          std::copy_n(values.valid.data(), count, &column.valid[first]);
        } else if (!column.valid.empty()) {
          std::fill_n(&column.valid[first], count, 1);
        }
        if (!IsText(column.type)) continue;
        const std::span texts(&column.texts[first], count);
        size_t bytes = 0;
        for (size_t row = 0; row < count; ++row) {
          texts[row] = {texts[row].data(), values.IsNull(row) ? 0 : texts[row].size()};
          bytes += texts[row].size();
        }
        const Node& node = program_[nodes[i]];
        const bool outlasts_tile = node.kind == NodeKind::kColumn &&
                                   tile.chunk(node.column).encoding == Encoding::kDictionary;
        if (!outlasts_tile) PackTexts(texts, arena.Allocate(bytes));
      }
    }
    return tile.bytes_read();
  }

  // Texts end up back to back, as Arrow wants them.
  void Gather(const Vector& staged, Vector& out, Buffer<char>& texts) const {
    const size_t parts = PartsFor(StripesForRows(sources_.size() * (IsText(out.type) ? 4 : 1)));
    std::vector<size_t> starts(IsText(out.type) ? parts + 1 : 0);
    ForParts(sources_.size(), parts, [&](size_t part, size_t begin, size_t end) {
      const auto gather = [&](const auto& from, auto& to) {
        constexpr size_t kAhead = 96;
        PacedRuns(end - begin, [sources = &sources_[begin], values = from.data(),
                                places = &to[first_ + begin]](size_t first, size_t last) {
          size_t i = first;
          for (; i + kAhead < last; ++i) {
            __builtin_prefetch(values + sources[i + kAhead], 0, 2);
            places[i] = values[sources[i]];
          }
          for (; i < last; ++i) places[i] = values[sources[i]];
        });
      };
      VisitPhysical(out.type, [&]<typename T>(T) { gather(staged.values<T>(), out.values<T>()); });
      if (!out.valid.empty()) gather(staged.valid, out.valid);
      if (starts.empty()) return;
      size_t bytes = 0;
      PacedFor(end - begin, [&](size_t i) { bytes += out.texts[first_ + begin + i].size(); });
      starts[part + 1] = bytes;
    });
    if (starts.empty()) return;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    texts.resize(starts.back() + 1);
    ForParts(sources_.size(), parts, [&](size_t part, size_t begin, size_t end) {
      char* next = &texts[starts[part]];
      PacedRuns(end - begin, [&](size_t from, size_t to) {
        next = PackTexts({&out.texts[first_ + begin + from], to - from}, next);
      });
    });
  }

  const Program& program_;
  std::span<const int> columns_;
  size_t first_;
  std::vector<WantedTile> tiles_;
  std::vector<WantedTile*> order_;  // as they are stored
  Buffer<uint32_t> sources_;        // for each row, its place among the wanted ones as stored
};

}  // namespace

FetchedRows FetchRows(const Program& program, std::span<const int> nodes,
                      std::span<const int> columns, std::span<const RowId> rows) {
  constexpr size_t kValuesAtOnce = size_t{1} << 19;
  FetchedRows fetched;
  fetched.columns.resize(nodes.size());
  const size_t makers = std::clamp<size_t>(nodes.size(), 1, StripesForRows(rows.size()));
  ForParts(nodes.size(), makers, [&](size_t /*part*/, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      fetched.columns[i].Reset(program[nodes[i]].type, rows.size());
      if (program[nodes[i]].nullable) fetched.columns[i].valid.resize(rows.size());
    }
  });
  if (rows.empty()) return fetched;
  const std::vector<Stretch> stretches = CutIntoStretches(program.table(), rows);
  const auto texts = std::make_shared<std::vector<Buffer<char>>>(stretches.size() * nodes.size());
  std::atomic<uint64_t> bytes = 0;
  ForEachInParallel(stretches.size(), [&](size_t i) {
    StretchFetcher fetcher(program, columns, rows, stretches[i]);
    const size_t most =
        std::max<size_t>(kValuesAtOnce / (stretches[i].end - stretches[i].first), 1);
    for (size_t first = 0; first < nodes.size(); first += most) {
      const size_t count = std::min(most, nodes.size() - first);
      bytes += fetcher.Fetch(nodes.subspan(first, count),
                             std::span(fetched.columns).subspan(first, count),
                             std::span(*texts).subspan(i * nodes.size() + first, count));
    }
  });
  for (Vector& column : fetched.columns) {
    if (IsText(column.type)) column.owners.push_back(texts);
  }
  fetched.bytes = bytes;
  return fetched;
}

}  // namespace circa
