#include "runtime/seek/index_layer.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/paced.h"
#include "runtime/scan/stripes.h"

namespace circa {

std::vector<ExpressionPtr> ColumnInputs(const Table& table, std::span<const int> columns) {
  std::vector<ExpressionPtr> inputs;
  for (const int column : columns) inputs.push_back(MakeInput(column, table.fields[column].type));
  return inputs;
}

std::shared_ptr<const Table> SliceOf(const Table& table, size_t begin, size_t end) {
  auto slice = std::make_shared<Table>();
  slice->name = table.name;
  slice->fields = table.fields;
  slice->segments.assign(table.segments.data() + begin, table.segments.data() + end);
  for (const auto& segment : slice->segments) slice->rows += segment->rows;
  return slice;
}

IndexLayer::IndexLayer(const Table& table, std::span<const int> columns, const Stack& below,
                       size_t end, DerivedCache& cache)
    : begin_(below.empty() ? 0 : below.back()->end()),
      keys_(KeyIndex::Unshared(SliceOf(table, begin_, end), ColumnInputs(table, columns), cache)),
      distinct_keys_(keys_->entries()),
      fan_out_(keys_->fan_out()) {
  if (!below.empty()) CountKeys(ColumnInputs(table, columns), below);
  const Lease both_ways = cache.Reserve(static_cast<double>(rows() * sizeof(uint32_t)), "an index");
  ListRows();
  keys_->DropRowPlaces();
}

void IndexLayer::ListRows() {
  uint32_t start = 0;
  for (const auto& segment : keys_->table()->segments)
    starts_.push_back(std::exchange(start, start + segment->rows));
  rows_.resize(keys_->places());
  PacedTouch(std::span(rows_));
  ForEachInParallel(starts_.size(), [&](size_t segment) {
    uint32_t row = starts_[segment];
    PacedForEach(keys_->PlacesIn(segment), [&, none = keys_->places()](uint32_t place) {
      if (place != none) rows_[place] = row;
      ++row;
    });
  });
}

// A key may have rows in several layers, so each of this one's is looked up in the others.
void IndexLayer::CountKeys(const std::vector<ExpressionPtr>& inputs, const Stack& below) {
  distinct_keys_ = below.back()->distinct_keys();
  fan_out_ = below.back()->fan_out();
  const KeyReader reader(*keys_->table(), inputs);
  std::mutex mutex;
  keys_->ForEachBatch(reader.program, [&](Batch& batch, const uint32_t* places) {
    const std::vector<const Vector*> values = reader.Read(batch);
    std::array<uint32_t, kTileRows> entries;
    std::array<uint64_t, kTileRows> earlier{};
    for (const auto& layer : below) {
      layer->keys().keys().Find(values, batch.size(), entries.data());
      for (size_t row = 0; row < batch.size(); ++row)
        earlier[row] += layer->keys().RowsOf(entries[row]);
    }
    keys_->keys().Find(values, batch.size(), entries.data());
    uint64_t added = 0;
    uint64_t most = 0;
    for (size_t row = 0; row < batch.size(); ++row) {
      added += earlier[row] == 0 && places[row] == keys_->FirstPlace(entries[row]) ? 1 : 0;
      most = std::max(most, earlier[row] + keys_->RowsOf(entries[row]));
    }
    const std::scoped_lock lock(mutex);
    distinct_keys_ += added;
    fan_out_ = std::max(fan_out_, most);
  });
}

bool IndexLayer::IsPartOf(const Table& table) const {
  return end() <= table.segments.size() &&
         std::ranges::equal(keys_->table()->segments,
                            std::span(table.segments).subspan(begin_, end() - begin_));
}

RowId IndexLayer::RowAt(uint32_t place) const {
  const uint32_t row = rows_[place];
  const size_t segment = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return {static_cast<uint32_t>(begin_ + segment), row - starts_[segment]};
}

}  // namespace circa
