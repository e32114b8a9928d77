#include "runtime/seek/index_layer.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/paced.h"
#include "runtime/join/key_index.h"
#include "runtime/scan/stripes.h"
#include "storage/table_slice.h"

namespace circa {
namespace {

void ListRows(const KeyIndex& index, std::span<uint32_t> starts, std::span<uint32_t> rows) {
  uint32_t start = 0;
  for (size_t i = 0; i < starts.size(); ++i)
    starts[i] = std::exchange(start, start + index.table()->segments[i]->rows);
  ForEachInParallel(starts.size(), [&](size_t segment) {
    uint32_t row = starts[segment];
    PacedForEach(index.PlacesIn(segment), [&, none = index.places()](uint32_t place) {
      if (place != none) rows[place] = row;
      ++row;
    });
  });
}

const Arrays& Expect(const Arrays& arrays, bool holds) {
  if (!holds)
    RefuseDamagedFile(arrays.verifier().file().path(), "its arrays are not those of an index");
  return arrays;
}

}  // namespace

std::vector<ExpressionPtr> ColumnInputs(const Table& table, std::span<const int> columns) {
  std::vector<ExpressionPtr> inputs;
  for (const int column : columns) inputs.push_back(MakeInput(column, table.fields[column].type));
  return inputs;
}

std::shared_ptr<const Arrays> IndexLayer::Make(const Table& table, std::span<const int> columns,
                                               std::span<const IndexLayer> below, size_t end,
                                               DerivedCache& cache) {
  const size_t begin = below.empty() ? 0 : below.back().end();
  const std::vector<ExpressionPtr> inputs = ColumnInputs(table, columns);
  const auto index = KeyIndex::Unshared(SliceOf(table, begin, end), inputs, cache);
  Counts counts{begin, index->table()->rows, index->places(), index->entries(), index->fan_out()};
  if (!below.empty()) CountKeys(*index, inputs, below, counts);

  const size_t firsts = index->is_unique() ? 0 : size_t{index->entries()} + 1;
  std::vector<uint64_t> sizes = LayerKeys::SizesFor(index->keys());
  sizes.insert(sizes.end(), {sizeof(Counts), (end - begin) * sizeof(uint32_t),
                             firsts * sizeof(uint32_t), counts.places * sizeof(uint32_t)});
  const Lease lease = cache.Reserve(static_cast<double>(Arrays::BytesFor(sizes)), "an index");
  const auto arrays = std::make_shared<Arrays>(std::move(sizes));
  LayerKeys::Write(index->keys(), *arrays);
  arrays->Fill<Counts>(kCounts)[0] = counts;
  PacedFor(firsts, [&, out = arrays->Fill<uint32_t>(kFirsts)](uint32_t entry) {
    out[entry] = index->FirstPlace(entry);
  });
  ListRows(*index, arrays->Fill<uint32_t>(kStarts), arrays->Fill<uint32_t>(kRows));
  return arrays;
}

// A key may have rows in several layers, so each of the new one's is looked up in the others.
void IndexLayer::CountKeys(const KeyIndex& index, const std::vector<ExpressionPtr>& inputs,
                           std::span<const IndexLayer> below, Counts& counts) {
  counts.distinct_keys = below.back().distinct_keys();
  counts.fan_out = below.back().fan_out();
  const KeyReader reader(*index.table(), inputs);
  std::mutex mutex;
  index.ForEachBatch(reader.program, [&](Batch& batch, const uint32_t* places) {
    const std::vector<const Vector*> values = reader.Read(batch);
    std::array<uint32_t, kTileRows> entries;
    std::array<uint64_t, kTileRows> earlier{};
    for (const IndexLayer& layer : below) {
      layer.keys().Find(values, batch.size(), entries.data());
      for (size_t row = 0; row < batch.size(); ++row)
        earlier[row] += layer.PlacesOf(entries[row]).count;
    }
    index.keys().Find(values, batch.size(), entries.data());
    uint64_t added = 0;
    uint64_t most = 0;
    for (size_t row = 0; row < batch.size(); ++row) {
      added += earlier[row] == 0 && places[row] == index.FirstPlace(entries[row]) ? 1 : 0;
      most = std::max(most, earlier[row] + index.RowsOf(entries[row]));
    }
    const std::scoped_lock lock(mutex);
    counts.distinct_keys += added;
    counts.fan_out = std::max(counts.fan_out, most);
  });
}

IndexLayer::IndexLayer(std::shared_ptr<const Arrays> arrays)
    : arrays_(std::move(arrays)),
      keys_(Expect(*arrays_, arrays_->sizes().size() == kRows + 1 &&
                                 arrays_->sizes()[kCounts] == sizeof(Counts))),
      counts_(arrays_->At<Counts>(kCounts, 0)),
      starts_(arrays_->Read<uint32_t>(kStarts)) {
  const bool lists_firsts = counts_.places > keys_.size();
  const uint64_t firsts = lists_firsts ? uint64_t{keys_.size()} + 1 : 0;
  Expect(*arrays_, !starts_.empty() && arrays_->sizes()[kFirsts] >= firsts * sizeof(uint32_t) &&
                       arrays_->sizes()[kRows] == counts_.places * sizeof(uint32_t));
}

IndexLayer::Places IndexLayer::PlacesOf(uint32_t entry) const {
  if (entry == keys_.size()) return {};
  if (counts_.places == keys_.size()) return {entry, 1};
  const std::span firsts = arrays_->Read<uint32_t>(kFirsts, entry, 2);
  return {firsts[0], firsts[1] - firsts[0]};
}

RowId IndexLayer::RowAt(uint32_t place) const {
  const uint32_t row = arrays_->At<uint32_t>(kRows, place);
  const size_t segment = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return {static_cast<uint32_t>(counts_.begin + segment), row - starts_[segment]};
}

}  // namespace circa
