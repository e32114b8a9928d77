#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/vector.h"
#include "expression/expression.h"
#include "storage/stored_index.h"

namespace circa {

class SeekIndex;

// The split of the index's values that reads least, without its parts. NULL counts as a value. It
// follows from the data alone.
RareSplit ChooseSplit(const SeekIndex& index);

// Over the table's columns: whether that one has one of the values. It is never NULL.
ExpressionPtr IsAmong(const Table& table, int column, std::span<const Value> values);

// An index's split as queries see it. Immutable.
class RareValues {
 public:
  RareValues(const Table& table, const StoredIndex& index);

  // It is 0 if the column has no split that helps, and then the rest means nothing.
  uint64_t rows() const { return split_.rows; }
  const ExpressionPtr& is_common() const { return is_common_; }
  uint64_t common_values() const { return split_.common.size(); }
  uint64_t least_common() const { return split_.least_common; }
  uint64_t least_rare() const { return split_.least_rare; }
  // Whether none of these values of the column is common.
  bool AreRare(const Vector& values) const;

  // All columns of the rare values' rows, as they were loaded.
  std::shared_ptr<const Table> table() const { return table_; }

 private:
  int column_;
  RareSplit split_;
  ExpressionPtr is_common_;
  std::shared_ptr<Table> table_;
};

}  // namespace circa
