#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "planner/bound_query.h"
#include "runtime/aggregate/grouping.h"

namespace circa {

// How the scan reads the argument of one count(DISTINCT). Its values are numbered as a key's are.
struct DistinctMeasure {
  // Throws Error for an argument whose values cannot be told apart.
  DistinctMeasure(const Aggregate& aggregate, size_t rows_measure, const Grouping& grouping,
                  Program& program);

  bool is_numbered() const { return key.coding != KeyCoding::kValue; }
  bool has_bitmap() const { return bits > 0; }
  // Whether its ids are the places of a column's strings in their dictionaries.
  bool is_listed_text() const { return key.coding == KeyCoding::kOrdinal && key.domain->is_text(); }

  size_t measure;  // the one that counts the rows that pass its FILTER
  GroupKey key;
  std::optional<uint64_t> null_id;
  double most_values = 0;  // that one group can have

  // Where a bitmap is small enough, a group's value has the bit (packed key << shift) + id.
  uint64_t bits = 0;
  int shift = 0;
  int bit_node = -1;
};

}  // namespace circa
