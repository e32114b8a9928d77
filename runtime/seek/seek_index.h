// What CREATE INDEX declares: finds the rows that have a key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/seek/index_layer.h"
#include "runtime/seek/rare_values.h"
#include "runtime/seek/row_reader.h"

namespace circa {

// It is a stack of layers, so that an append adds one and keeps the others. Only its bytes depend
// on how the rows are spread over them. A row with a NULL in its key is never found. Immutable.
class SeekIndex {
 public:
  // Of one of the table's own indexes. The cache spares compiling the reader again.
  static std::shared_ptr<const SeekIndex> Of(const std::shared_ptr<const Table>& table,
                                             const StoredIndex& stored, DerivedCache& cache);

  SeekIndex(std::shared_ptr<const Table> table, const StoredIndex& stored);

  const Table& table() const { return *table_; }
  const std::vector<int>& columns() const { return columns_; }
  const std::vector<IndexLayer>& layers() const { return layers_; }
  const RowReader& reader() const { return reader_; }

  uint64_t distinct_keys() const { return layers_.empty() ? 0 : layers_.back().distinct_keys(); }
  // The most rows that share a key.
  uint64_t fan_out() const { return layers_.empty() ? 0 : layers_.back().fan_out(); }
  // Without the rare values' rows.
  uint64_t bytes() const { return bytes_; }
  const RareValues& rare_values() const { return rare_values_; }

  // The rows that one key has in one layer.
  struct Match {
    uint32_t layer = 0;
    uint32_t first_place = 0;
    uint32_t rows = 0;
    uint32_t key = 0;
  };
  // `keys` has a vector for each column, of its type.
  std::vector<Match> Find(std::span<const Vector> keys) const;

 private:
  std::shared_ptr<const Table> table_;
  std::vector<int> columns_;
  std::vector<IndexLayer> layers_;
  uint64_t bytes_ = 0;
  RowReader reader_;
  RareValues rare_values_;
};

}  // namespace circa
