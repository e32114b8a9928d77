#include "runtime/seek/seek_index.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/paced.h"
#include "runtime/join/derived_cache.h"

namespace circa {

std::shared_ptr<const SeekIndex> SeekIndex::Of(const std::shared_ptr<const Table>& table,
                                               const StoredIndex& stored, DerivedCache& cache) {
  return cache.Get<SeekIndex>(Lineage{"declared index " + stored.name} + Lineage::Of(table),
                              [&] { return std::make_shared<const SeekIndex>(table, stored); });
}

SeekIndex::SeekIndex(std::shared_ptr<const Table> table, const StoredIndex& stored)
    : table_(std::move(table)),
      columns_(stored.columns),
      reader_(*table_),
      rare_values_(*table_, stored) {
  for (const StoredIndex::Layer& layer : stored.layers) {
    layers_.emplace_back(layer.arrays);
    bytes_ += layer.arrays->bytes().size();
  }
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
      layers_[layer].keys().Find(probes, tile.size(), entries.data());
      for (size_t i = 0; i < tile.size(); ++i) {
        const auto [place, rows] = layers_[layer].PlacesOf(entries[i]);
        if (rows > 0) PacedPush(matches, {layer, place, rows, tile[i]});
      }
    }
  }
  return matches;
}

}  // namespace circa
