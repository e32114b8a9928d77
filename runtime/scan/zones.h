#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "expression/range.h"
#include "storage/table.h"

namespace circa {

// What the zone maps say of each column's values, in the form that RangeOf takes. A column is
// filled in when it is first asked for.
class Zones {
 public:
  explicit Zones(const Table& table);

  // Makes the ranges of the columns that `expression` reads available.
  void Include(const Expression& expression);

  // Indexed by column.
  std::span<const ValueRange> OfTable() const { return OfSegment(table_.segments.size()); }
  std::span<const ValueRange> OfSegment(size_t segment) const {
    return std::span(ranges_).subspan(segment * included_.size(), included_.size());
  }

 private:
  const Table& table_;
  std::vector<bool> included_;
  std::vector<ValueRange> ranges_;  // segment by segment, and last the whole table
};

}  // namespace circa
