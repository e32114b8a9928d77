#include "runtime/fetch_rows.h"

#include <algorithm>
#include <atomic>

#include "base/paced.h"
#include "runtime/scan/batch.h"
#include "runtime/scan/stripes.h"
#include "runtime/scan/tally.h"

namespace circa {
namespace {

// A stored row, and its place in the result.
struct Wanted {
  uint32_t position;
  uint32_t place;
};

// The wanted rows of each tile that has any, in stored order.
struct WantedTile {
  Piece piece;
  std::span<Wanted> rows;
};

Piece TileAt(const Table& table, size_t segment, size_t tile) {
  const size_t first = tile * kTileBlocks;
  return {segment, first, std::min(kTileBlocks, table.segments[segment]->blocks() - first)};
}

// Its time does not follow the size of the table.
std::vector<WantedTile> SortFewIntoTiles(const Table& table, std::span<const RowId> rows,
                                         Buffer<Wanted>& wanted) {
  for (uint32_t place = 0; place < rows.size(); ++place)
    wanted[place] = {rows[place].position, place};
  std::ranges::sort(wanted, {}, Paced([&](const Wanted& row) { return rows[row.place]; }));
  std::vector<WantedTile> tiles;
  for (Wanted& row : wanted) {
    const Piece piece = TileAt(table, rows[row.place].segment, row.position / kTileRows);
    if (tiles.empty() || tiles.back().piece.segment != piece.segment ||
        tiles.back().piece.first != piece.first)
      tiles.push_back({piece, {&row, 0}});
    tiles.back().rows = {tiles.back().rows.data(), &row + 1};
  }
  return tiles;
}

std::vector<WantedTile> SortIntoTiles(const Table& table, std::span<const RowId> rows,
                                      Buffer<Wanted>& wanted) {
  std::vector<size_t> first_tiles = {0};
  for (const auto& segment : table.segments) {
    first_tiles.push_back(first_tiles.back() + (segment->rows + kTileRows - 1) / kTileRows);
  }
  const auto tile_of = [&](RowId row) {
    return first_tiles[row.segment] + row.position / kTileRows;
  };
  std::vector<uint32_t> ends(first_tiles.back());
  PacedForEach(rows, [&](RowId row) { ++ends[tile_of(row)]; });

  PacedTouch(std::span(wanted));
  std::vector<WantedTile> tiles;
  uint32_t start = 0;
  for (size_t segment = 0; segment < table.segments.size(); ++segment) {
    for (size_t tile = first_tiles[segment]; tile < first_tiles[segment + 1]; ++tile) {
      const uint32_t count = std::exchange(ends[tile], start);
      if (count == 0) continue;
      tiles.push_back(
          {TileAt(table, segment, tile - first_tiles[segment]), {&wanted[start], count}});
      start += count;
    }
  }
  PacedFor(rows.size(), [&](size_t place) {
    wanted[ends[tile_of(rows[place])]++] = {rows[place].position, static_cast<uint32_t>(place)};
  });
  return tiles;
}

// A lone row waits for a cache line of every plane, so those of a later tile are asked for early.
void PrefetchLoneRow(const Table& table, std::span<const int> columns, const WantedTile& tile) {
  if (tile.rows.size() > 1) return;
  for (const int column : columns) {
    const PlaneView& planes = table.segments[tile.piece.segment]->columns[column].codes;
    for (int band = 0; band < planes.bands(); ++band) {
      const uint8_t* data = planes.data + planes.Offset(band, tile.rows[0].position / kBlockRows);
      for (int line = 0; line < planes.PlanesIn(band); ++line)
        __builtin_prefetch(data + line * kBlockBytes);
    }
  }
}

// Fills the places of `columns` that the tiles' rows have, and returns the bytes read. Texts go to
// `arena`.
uint64_t Fetch(const Program& program, std::span<const int> nodes, std::span<const int> read,
               std::span<const WantedTile> tiles, TextArena& arena, std::vector<Vector>& columns) {
  Tile tile(program.table());
  Tally tally(program.table(), tile, read);
  Batch batch(program, tile);
  for (const WantedTile& wanted : tiles) {
    if (&wanted != &tiles.back()) PrefetchLoneRow(program.table(), read, (&wanted)[1]);
    tile.Open(wanted.piece, {});
    tally.Enter(0);
    Mask rows;
    rows.Clear(tile.blocks());
    std::array<uint32_t, kTileRows> places;
    for (const auto [position, place] : wanted.rows) {
      rows.words[position % kTileRows / 64] |= uint64_t{1} << (position % 64);
      places[position % kTileRows] = place;
    }
    size_t count = 0;
    ForChosenRows({&rows, wanted.rows.size()}, [&](size_t row) { places[count++] = places[row]; });
    batch.Choose(rows, count, true);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Vector& values = batch.Values(nodes[i]);
      Vector& column = columns[i];
      VisitPhysical(column.type, [&]<typename T>(T) {
        for (size_t row = 0; row < count; ++row) {
          T value = values.IsNull(row) ? T{} : values.values<T>()[row];
          if constexpr (std::is_same_v<T, std::string_view>) value = arena.Copy(value);
          column.values<T>()[places[row]] = value;
          if (values.IsNull(row)) column.valid[places[row]] = 0;
        }
      });
    }
  }
  return tile.bytes_read();
}

}  // namespace

FetchedRows FetchRows(const Program& program, std::span<const int> nodes,
                      std::span<const int> columns, std::span<const RowId> rows) {
  const Table& table = program.table();
  Buffer<Wanted> wanted(rows.size());
  const bool are_few = rows.size() * 8 < table.rows / kTileRows;
  const std::vector<WantedTile> tiles =
      are_few ? SortFewIntoTiles(table, rows, wanted) : SortIntoTiles(table, rows, wanted);
  const size_t parts = StripesForRows(tiles.size() * kTileRows);
  const auto arenas = std::make_shared<std::vector<TextArena>>(parts);
  FetchedRows fetched;
  for (const int node : nodes) {
    Vector& column = fetched.columns.emplace_back(program[node].type, rows.size());
    if (program[node].nullable) PacedGrow(column.valid, rows.size(), 1);
    column.owners.push_back(arenas);
  }
  const size_t shares = StripesForRows(rows.size());
  ForEachInParallel(shares, [&](size_t share) {
    for (size_t i = share; i < nodes.size(); i += shares) {
      Vector& column = fetched.columns[i];
      VisitPhysical(column.type, [&]<typename T>(T) { PacedTouch(std::span(column.values<T>())); });
    }
  });
  std::atomic<uint64_t> bytes = 0;
  ForEachInParallel(parts, [&](size_t i) {
    const size_t begin = tiles.size() * i / parts;
    const auto part = std::span(tiles).subspan(begin, tiles.size() * (i + 1) / parts - begin);
    TextArena arena;  // those in `arenas` share cache lines
    bytes += Fetch(program, nodes, columns, part, arena, fetched.columns);
    (*arenas)[i] = std::move(arena);
  });
  fetched.bytes = bytes;
  return fetched;
}

}  // namespace circa
