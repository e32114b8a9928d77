// What CREATE INDEX declares: finds the rows that have a key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/lazy.h"
#include "runtime/seek/index_layer.h"
#include "runtime/seek/rare_rows.h"
#include "runtime/seek/rare_values.h"
#include "runtime/seek/row_reader.h"

namespace circa {

class Workers;

// It is a stack of layers, so that an append adds one and keeps the others. Only its bytes depend
// on how the rows are spread over them. A row with a NULL in its key is never found. Thread-safe.
class SeekIndex {
 public:
  // From the cache, or else built from what that has of an earlier snapshot. Throws Error if it
  // would not fit the memory limit.
  static std::shared_ptr<const SeekIndex> Of(const std::shared_ptr<const Table>& table,
                                             const std::vector<int>& columns, DerivedCache& cache,
                                             Workers& workers);
  // Frees those that the table no longer declares.
  static void DropUndeclared(const std::shared_ptr<const Table>& table, DerivedCache& cache);

  // Keeps what still holds of an earlier snapshot's layers and rare rows.
  SeekIndex(const Table& table, std::vector<int> columns, IndexLayer::Stack earlier,
            std::shared_ptr<RareRows> rare_rows, DerivedCache& cache);

  const Table& table() const { return *table_; }
  const std::vector<int>& columns() const { return columns_; }
  const IndexLayer::Stack& layers() const { return layers_; }
  const RowReader& reader() const { return reader_; }

  uint64_t distinct_keys() const { return layers_.empty() ? 0 : layers_.back()->distinct_keys(); }
  // The most rows that share a key.
  uint64_t fan_out() const { return layers_.empty() ? 0 : layers_.back()->fan_out(); }
  // Without the rare values' rows.
  uint64_t bytes() const;
  const RareValues& rare_values() const { return rare_values_.Get(*this); }

  RareRows& rare_rows() const { return *rare_rows_; }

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
  IndexLayer::Stack layers_;
  RowReader reader_;
  Lazy<RareValues> rare_values_;
  std::shared_ptr<RareRows> rare_rows_;
};

}  // namespace circa
