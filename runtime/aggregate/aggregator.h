#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/aggregate/fold.h"

namespace circa {

struct ScanCost {
  uint64_t rows = 0;
  uint64_t bytes = 0;

  void operator+=(const ScanCost& other) {
    rows += other.rows;
    bytes += other.bytes;
  }
};

// For each packed key, whether its group is wanted. Empty wants all groups.
using WantedGroups = std::span<const uint8_t>;

// The scan of an aggregation, on one thread: filter, group, add. Its partials share a layout.
class Aggregator {
 public:
  explicit Aggregator(const AggregatePlan& plan, WantedGroups wanted = {});

  // `following` is added next.
  void Add(Piece piece, Partial& partial, Piece following = {});
  // Rows of which only the keys were read count by their bytes alone.
  ScanCost cost() const { return {rows_read_, tile_.bytes_read()}; }

 private:
  void AddTile(Partial& partial);
  size_t KeepWanted(Mask& rows);
  void FindKeptRows(const Mask& rows, size_t count);

  const AggregatePlan& plan_;
  WantedGroups wanted_;
  Tile tile_;
  Batch batch_;
  MaskFold by_masks_;
  RowFold by_rows_;
  Buffer<GroupMask> groups_;
  Buffer<Mask> kept_rows_;
  std::vector<const Mask*> kept_;
  uint64_t rows_read_ = 0;
};

// Aggregates the pieces exactly, on the threads of the calling arena. The result, rounding
// included, does not depend on their number.
Partial AggregateExactly(const AggregatePlan& plan, std::span<const Piece> pieces,
                         WantedGroups wanted, ScanCost& cost);

}  // namespace circa
