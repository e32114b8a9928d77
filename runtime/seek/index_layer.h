#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/fetch_rows.h"
#include "runtime/join/key_index.h"

namespace circa {

// Those columns of the table, as inputs.
std::vector<ExpressionPtr> ColumnInputs(const Table& table, std::span<const int> columns);
// A table of the segments from `begin` to `end`, without declarations.
std::shared_ptr<const Table> SliceOf(const Table& table, size_t begin, size_t end);

// The part of an index that covers some consecutive segments. Immutable.
class IndexLayer {
 public:
  using Stack = std::vector<std::shared_ptr<const IndexLayer>>;

  // Of the segments from where `below` ends up to `end`, on the threads of the calling arena.
  IndexLayer(const Table& table, std::span<const int> columns, const Stack& below, size_t end,
             DerivedCache& cache);

  size_t end() const { return begin_ + keys_->table()->segments.size(); }
  // Whether the table has its segments, in the same places.
  bool IsPartOf(const Table& table) const;
  const KeyIndex& keys() const { return *keys_; }
  uint64_t rows() const { return keys_->table()->rows; }
  // In the whole table.
  RowId RowAt(uint32_t place) const;

  // Both are of this layer and those below it together.
  uint64_t distinct_keys() const { return distinct_keys_; }
  uint64_t fan_out() const { return fan_out_; }

 private:
  void ListRows();
  void CountKeys(const std::vector<ExpressionPtr>& inputs, const Stack& below);

  size_t begin_;
  std::unique_ptr<KeyIndex> keys_;
  std::vector<uint32_t> starts_;  // of each segment's rows
  Buffer<uint32_t> rows_;         // by place
  uint64_t distinct_keys_;
  uint64_t fan_out_;
};

}  // namespace circa
