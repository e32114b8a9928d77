#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "circa/result.h"
#include "runtime/fetch_rows.h"
#include "runtime/selection.h"

namespace circa {

// Rows that pass the filter, and what it took to find them.
struct Found {
  Buffer<RowId> rows;
  std::vector<Vector> keys;  // of the order
  uint64_t rows_read = 0;

  void Append(const Found& other);
  // Sorts the rows, and keeps the first `limit`.
  void KeepLeading(std::span<const OrderKey> order, uint64_t limit);
};

// Finds the rows of a selection's result, among ever more of the stored ones.
class RowFinder {
 public:
  explicit RowFinder(const SelectionPlan& plan) : plan_(plan) {}

  // The stored rows that the next call need not read again. Only ORDER BY with LIMIT keeps any.
  double kept() const { return static_cast<double>(leading_.rows_read); }
  // In order, among the first `reach` stored rows. Says in `info` how many those are, and whether
  // the others cannot matter. It is of no more use if it is interrupted.
  Buffer<RowId> Find(double reach, QueryInfo& info);

 private:
  const SelectionPlan& plan_;
  Found leading_;
};

}  // namespace circa
