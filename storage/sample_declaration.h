#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace circa {

// The most rows that a sample may hold, and what it is to achieve with them.
struct SampleLimit {
  double share = 0;  // of the table; 0 if `rows` is the limit
  uint64_t rows = 0;
  double error = 0;  // 0 if it is to take all that it may

  uint64_t MostRows(uint64_t table_rows) const {
    return share > 0 ? static_cast<uint64_t>(share * static_cast<double>(table_rows) * (1 + 1e-15))
                     : rows;
  }
  bool operator==(const SampleLimit&) const = default;
};

// What CREATE SAMPLE has asked for.
struct SampleDeclaration {
  std::string name;
  std::vector<int> columns;  // that it is stratified by
  std::string bias;          // the text of an expression, or empty
  SampleLimit size;

  bool operator==(const SampleDeclaration&) const = default;
};

}  // namespace circa
