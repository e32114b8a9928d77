#pragma once

#include <string>
#include <vector>

#include "base/vector.h"
#include "circa/arrow.h"
#include "extension/duck.h"

namespace circa::duck {

// Turns DuckDB's vectors of one STRUCT type into Arrow, with a column for each field.
class ChunkReader {
 public:
  // Throws Error for a field that Circa cannot store.
  explicit ChunkReader(duckdb_logical_type row_type);

  // Fills `out` with a stream of the flat vector's first `count` rows. The stream must be read
  // while the vector lives, and its batches may outlive both.
  void Export(duckdb_vector rows, size_t count, ArrowArrayStream* out) const;
  // A stream of the same schema without rows.
  void ExportEmpty(ArrowArrayStream* out) const;

 private:
  struct Column {
    Type type;
    Type stored;  // of an ENUM, the type of its codes
    std::vector<std::string> labels;
  };

  static Column Describe(const std::string& name, duckdb_logical_type type);
  static Vector Read(const Column& column, duckdb_vector vector, size_t count);

  std::vector<std::string> names_;
  std::vector<Column> columns_;
};

}  // namespace circa::duck
