#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/vector.h"
#include "expression/expression.h"
#include "storage/table.h"

namespace circa {

class DerivedCache;
class SeekIndex;
class Workers;

// Splits the values of an indexed column into a few common ones and the rest, whose rows are kept
// together as a table of their own. NULL counts as a value. The split follows from the data alone.
// Immutable.
class RareValues {
 public:
  // The index must outlive it.
  explicit RareValues(const SeekIndex& index);

  // It is 0 if the column has no split that helps, and then the rest means nothing.
  uint64_t rows() const { return rows_; }
  // Over the table's columns. It is never NULL.
  const ExpressionPtr& is_common() const { return is_common_; }
  uint64_t common_values() const { return common_.size(); }
  // The fewest rows that a common value has, and that a rare one may have.
  uint64_t least_common() const { return least_common_; }
  uint64_t least_rare() const { return least_rare_; }
  // Whether none of these values of the column is common.
  bool AreRare(const Vector& values) const;

  // All columns of the rare values' rows, as they were loaded. The first call copies them.
  std::shared_ptr<const Table> Rows(DerivedCache& cache, Workers& workers) const;

 private:
  const SeekIndex& index_;
  uint64_t rows_ = 0;
  ExpressionPtr is_common_;
  std::vector<Value> common_;
  uint64_t least_common_ = 0;
  uint64_t least_rare_ = 1;
};

}  // namespace circa
