#pragma once

#include <cstddef>
#include <vector>

#include "circa/result.h"
#include "extension/duck.h"
#include "storage/arrow_stream.h"

namespace circa::duck {

// Copies a result into DuckDB's chunks, whose types must be ToDuck of its columns.
class ChunkWriter {
 public:
  explicit ChunkWriter(const Result& result);

  // Writes the next rows, or none after the last.
  void Fill(duckdb_data_chunk chunk);

 private:
  std::vector<ResultColumn> columns_;
  Released<ArrowArrayStream> stream_;
  Released<ArrowArray> batch_;
  size_t next_row_ = 0;  // of the batch
};

}  // namespace circa::duck
