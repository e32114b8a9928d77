// A condition, as the values that it leaves each column.
#pragma once

#include <optional>
#include <vector>

#include "circa/distributions.h"
#include "expression/expression.h"
#include "storage/ordinal_set.h"
#include "storage/table.h"

namespace circa {

struct Restriction {
  int column = 0;
  std::vector<synopses::ValueRange> ranges;  // closed, and no two overlap
  bool nulls = false;                        // whether NULL passes
  bool is_points = true;                     // whether each range is one value

  // Its one range has NULL ends, which no other has.
  static Restriction None(int column) { return {column, {{}}, true, false}; }
};

// Nothing if the ranges are too many to be worth asking a synopsis for each.
std::optional<Restriction> RestrictionTo(const OrdinalSet& ordinals, const Table& table,
                                         int column);

// One for each column that the condition reads, in their order. A row passes just if it meets all.
// Nothing if the condition has no such form. It may be null.
std::optional<std::vector<Restriction>> RestrictionsOf(const ExpressionPtr& condition,
                                                       const Table& table);

}  // namespace circa
