#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/aggregate/fold.h"
#include "runtime/distinct/distinct_fold.h"
#include "runtime/scan/tally.h"

namespace circa {

// For each packed key, whether its group is wanted. Empty wants all groups.
using WantedGroups = std::span<const uint8_t>;

// What a scan may leave out.
struct ScanLimits {
  WantedGroups wanted;
  const Precision* precision = nullptr;
  const Brackets* brackets = nullptr;
  const Sketching* sketching = nullptr;
};

// What a scan has found.
struct Scanned {
  Partial passed;
  // Only if the filter is coarse: counts the rows that its planes leave undecided.
  std::optional<Partial> undecided;
};

// The layout of a partial that only counts rows.
const Layout& CountingLayout();

// The scan of an aggregation, on one thread: filter, group, add. Its partials share a layout.
class Aggregator {
 public:
  // A coarse filter needs `undecided`, and choices in every segment.
  Aggregator(const AggregatePlan& plan, const ScanLimits& limits, Partial* undecided = nullptr);

  // `following` is added next.
  void Add(Piece piece, Partial& partial, Piece following = {});
  // Must follow the last Add to a partial. Only its lists are complete before.
  void Flush(Partial& partial) { by_rows_.Flush(partial); }
  // Rows of which only the keys were read count by their bytes alone.
  ScanCost cost() const { return tally_.cost(); }

 private:
  void AddTile(Partial& partial);
  size_t KeepWanted(Mask& rows, size_t count);
  size_t Filter(Mask& rows, size_t count);
  void FindKeptRows(const Mask& rows, size_t count);

  const AggregatePlan& plan_;
  ScanLimits limits_;
  Partial* undecided_;
  Tile tile_;
  Tally tally_;
  Batch batch_;
  MaskFold by_masks_;
  RowFold by_rows_;
  DistinctFold distinct_;
  Buffer<GroupMask> groups_;
  Buffer<Mask> kept_rows_;
  std::vector<const Mask*> kept_;
};

// How many stripes AggregatePieces cuts that many rows into.
size_t StripesFor(const AggregatePlan& plan, uint64_t rows, size_t threads);

// Aggregates all rows of the pieces, on the threads of the calling arena. The result, rounding
// included, does not depend on their number.
Scanned AggregatePieces(const AggregatePlan& plan, std::span<const Piece> pieces,
                        const ScanLimits& limits, ScanCost& cost);

}  // namespace circa
