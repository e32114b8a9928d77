#include "runtime/seek/seek_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <numeric>

#include "base/paced.h"
#include "planner/source.h"
#include "runtime/workers.h"

namespace circa {
namespace {

// The latest indexes of one table, by their columns. Its first segment stands for the table, so
// that the cache keeps them through appends.
struct Shelf {
  static std::shared_ptr<const Shelf> Of(const std::shared_ptr<const Table>& table,
                                         DerivedCache& cache) {
    const Lineage origin = table->segments.empty() ? Lineage::Of(table) : Lineage::Of(*table, 0);
    return cache.Get<Shelf>(Lineage{"declared indexes"} + origin,
                            [] { return std::make_shared<const Shelf>(); });
  }

  mutable std::mutex mutex;
  mutable std::map<std::vector<int>, std::shared_ptr<const SeekIndex>> indexes;
};

// The segments from here on are so few that an append may merge them with its own rows.
size_t FirstUnsettled(const Table& table) {
  size_t first = table.segments.size();
  uint64_t rows = 0;
  for (size_t i = first; i-- > 0 && (rows += table.segments[i]->rows) < kSegmentRows;) {
    if (!table.segments[i]->is_head) first = i;
  }
  return first;
}

}  // namespace

std::shared_ptr<const SeekIndex> SeekIndex::Of(const std::shared_ptr<const Table>& table,
                                               const std::vector<int>& columns, DerivedCache& cache,
                                               Workers& workers) {
  const std::shared_ptr<const Shelf> shelf = Shelf::Of(table, cache);
  std::unique_lock lock(shelf->mutex);
  IndexLayer::Stack earlier;
  auto rare_rows = std::make_shared<RareRows>();
  if (const auto found = shelf->indexes.find(columns); found != shelf->indexes.end()) {
    if (found->second->table().segments == table->segments) return found->second;
    earlier = found->second->layers();
    rare_rows = found->second->rare_rows_;
    shelf->indexes.erase(found);
  }
  lock.unlock();
  std::shared_ptr<const SeekIndex> index;
  try {
    workers.Run(workers.count(), [&] {
      index =
          std::make_shared<const SeekIndex>(*table, columns, std::move(earlier), rare_rows, cache);
    });
  } catch (const OverMemoryLimit&) {
    throw Error(
        fmt::format("cannot build an index of table {}: it does not fit the memory limit of {} "
                    "bytes. Raise memory_limit, or do without the index",
                    Cite(table->name), cache.limit()));
  }
  lock.lock();
  return shelf->indexes[columns] = index;
}

void SeekIndex::DropUndeclared(const std::shared_ptr<const Table>& table, DerivedCache& cache) {
  const std::shared_ptr<const Shelf> shelf = Shelf::Of(table, cache);
  const std::scoped_lock lock(shelf->mutex);
  std::erase_if(shelf->indexes, [&](const auto& entry) {
    return std::ranges::count(table->indexes, entry.first, &IndexDeclaration::columns) == 0;
  });
}

SeekIndex::SeekIndex(const Table& table, std::vector<int> columns, IndexLayer::Stack earlier,
                     std::shared_ptr<RareRows> rare_rows, DerivedCache& cache)
    : table_(SliceOf(table, 0, table.segments.size())),
      columns_(std::move(columns)),
      layers_(std::move(earlier)),
      reader_(*table_),
      rare_rows_(std::move(rare_rows)) {
  layers_.erase(
      std::ranges::find_if(layers_, [&](const auto& layer) { return !layer->IsPartOf(table); }),
      layers_.end());
  uint64_t rows = table.rows;
  for (const auto& layer : layers_) rows -= layer->rows();
  // Layers shrink geometrically, so they are few, and a row is indexed again only a few times.
  for (; !layers_.empty() && layers_.back()->rows() < 2 * rows; layers_.pop_back())
    rows += layers_.back()->rows();
  for (const size_t end : {FirstUnsettled(table), table.segments.size()}) {
    if (end > (layers_.empty() ? 0 : layers_.back()->end()))
      layers_.push_back(std::make_shared<const IndexLayer>(table, columns_, layers_, end, cache));
  }
}

uint64_t SeekIndex::bytes() const {
  uint64_t bytes = 0;
  for (const auto& layer : layers_) bytes += layer->keys().bytes();
  return bytes;
}

std::vector<SeekIndex::Match> SeekIndex::Find(std::span<const Vector> keys) const {
  std::vector<Match> matches;
  std::vector<uint32_t> tile;
  std::vector<Vector> parts(keys.size());
  std::vector<const Vector*> probes;
  for (const Vector& part : parts) probes.push_back(&part);
  std::array<uint32_t, kTileRows> entries;
  for (size_t first = 0; first < keys[0].size; first += kTileRows) {
    tile.resize(std::min(kTileRows, keys[0].size - first));
    Spend(tile.size());
    std::iota(tile.begin(), tile.end(), static_cast<uint32_t>(first));
    for (size_t i = 0; i < keys.size(); ++i) parts[i] = keys[i].Take(tile);
    for (uint32_t layer = 0; layer < layers_.size(); ++layer) {
      const KeyIndex& index = layers_[layer]->keys();
      index.keys().Find(probes, tile.size(), entries.data());
      for (size_t i = 0; i < tile.size(); ++i) {
        if (const uint32_t rows = index.RowsOf(entries[i]); rows > 0)
          PacedPush(matches, {layer, index.FirstPlace(entries[i]), rows, tile[i]});
      }
    }
  }
  return matches;
}

}  // namespace circa
