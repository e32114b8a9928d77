#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/fetch_rows.h"
#include "runtime/seek/layer_keys.h"

namespace circa {

class DerivedCache;
class KeyIndex;

// Those columns of the table, as inputs.
std::vector<ExpressionPtr> ColumnInputs(const Table& table, std::span<const int> columns);

// The part of an index that covers some consecutive segments. It numbers entries and places as
// KeyIndex does. In a file, every method throws Error if what it reads is damaged. Immutable.
class IndexLayer {
 public:
  // Of the segments from where `below` ends up to `end`, on the threads of the calling arena.
  static std::shared_ptr<const Arrays> Make(const Table& table, std::span<const int> columns,
                                            std::span<const IndexLayer> below, size_t end,
                                            DerivedCache& cache);

  explicit IndexLayer(std::shared_ptr<const Arrays> arrays);

  size_t end() const { return counts_.begin + starts_.size(); }
  uint64_t rows() const { return counts_.rows; }
  uint64_t places() const { return counts_.places; }
  const LayerKeys& keys() const { return keys_; }

  // The places of an entry, or none for keys().size().
  struct Places {
    uint32_t first = 0;
    uint32_t count = 0;
  };
  Places PlacesOf(uint32_t entry) const;
  // In the whole table.
  RowId RowAt(uint32_t place) const;

  // Both are of this layer and those below it together.
  uint64_t distinct_keys() const { return counts_.distinct_keys; }
  uint64_t fan_out() const { return counts_.fan_out; }

 private:
  enum Array : uint8_t {
    kCounts = LayerKeys::kArrays,
    kStarts,  // of each segment's rows
    kFirsts,  // by entry, unless they are unique
    kRows,    // by place
  };
  struct Counts {
    uint64_t begin;
    uint64_t rows;
    uint64_t places;
    uint64_t distinct_keys;
    uint64_t fan_out;
  };

  static void CountKeys(const KeyIndex& index, const std::vector<ExpressionPtr>& inputs,
                        std::span<const IndexLayer> below, Counts& counts);

  std::shared_ptr<const Arrays> arrays_;
  LayerKeys keys_;
  Counts counts_;
  std::span<const uint32_t> starts_;
};

}  // namespace circa
