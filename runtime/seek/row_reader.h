#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "runtime/fetch_rows.h"
#include "runtime/join/key_reader.h"
#include "runtime/seek/index_layer.h"

namespace circa {

// Fetches any columns of a table, which must outlive it, with nothing left to compile.
class RowReader {
 public:
  explicit RowReader(const Table& table) : all_(table, ColumnInputs(table, AllColumns(table))) {}

  static std::vector<int> AllColumns(const Table& table) {
    std::vector<int> columns(table.fields.size());
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
  }

  FetchedRows Fetch(std::span<const int> columns, std::span<const RowId> rows) const {
    if (columns.empty()) return {};
    std::vector<int> nodes;
    for (const int column : columns) nodes.push_back(all_.nodes[column]);
    return FetchRows(all_.program, nodes, columns, rows);
  }

 private:
  KeyReader all_;
};

}  // namespace circa
