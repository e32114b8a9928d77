#include "extension/chunk_writer.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "circa/error.h"
#include "extension/duck_types.h"
#include "storage/arrow_parts.h"

namespace circa::duck {
namespace {

// Some rows of an array that Result::Export made, and which therefore has no offset.
struct Rows {
  const ArrowArray& array;
  size_t first;
  size_t count;

  template <typename T>
  T At(size_t row) const {
    return LoadAt<T>(array.buffers[1], first + row);
  }
};

struct ArrowInterval {
  int32_t months;
  int32_t days;
  int64_t nanoseconds;
};

void WriteNulls(Rows rows, duckdb_vector vector) {
  if (rows.array.null_count == 0) return;
  duckdb_vector_ensure_validity_writable(vector);
  uint64_t* valid = duckdb_vector_get_validity(vector);
  const void* bits = rows.array.buffers[0];  // null if the type is NULL
  for (size_t row = 0; row < rows.count; ++row) {
    if (bits == nullptr || BitAt(bits, rows.first + row) == 0)
      valid[row / 64] &= ~(uint64_t{1} << row % 64);
  }
}

void WriteTexts(Rows rows, duckdb_vector vector) {
  const auto* bytes = static_cast<const char*>(rows.array.buffers[2]);
  for (size_t row = 0; row < rows.count; ++row) {
    const auto start = rows.At<int32_t>(row);
    // Circa's text is valid UTF-8.
    duckdb_unsafe_vector_assign_string_element_len(vector, row, bytes + start,
                                                   rows.At<int32_t>(row + 1) - start);
  }
}

void WriteValues(Type type, Rows rows, duckdb_vector vector) {
  WriteNulls(rows, vector);
  if (type.id == TypeId::kNull) return;
  auto* out = static_cast<char*>(duckdb_vector_get_data(vector));
  const auto fill = [&](const auto& value_of) {
    for (size_t row = 0; row < rows.count; ++row) {
      const auto value = value_of(row);
      std::memcpy(out + row * sizeof(value), &value, sizeof(value));
    }
  };
  VisitStored(type, [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, duckdb_string_t>) {
      WriteTexts(rows, vector);
    } else if constexpr (std::is_same_v<T, duckdb_interval>) {
      fill([&](size_t row) {
        const auto interval = rows.At<ArrowInterval>(row);
        return T{interval.months, interval.days, interval.nanoseconds / 1000};
      });
    } else if (type.id == TypeId::kBoolean) {
      fill([&](size_t row) { return BitAt(rows.array.buffers[1], rows.first + row); });
    } else if (type.id == TypeId::kDecimal) {
      fill([&](size_t row) { return static_cast<T>(rows.At<Int128>(row)); });
    } else {
      fill([&](size_t row) { return rows.At<T>(row); });
    }
  });
}

void WriteLists(Type element, Rows rows, duckdb_vector vector) {
  WriteNulls(rows, vector);
  const auto start = [&](size_t row) { return static_cast<size_t>(rows.At<int32_t>(row)); };
  auto* entries = static_cast<duckdb_list_entry*>(duckdb_vector_get_data(vector));
  for (size_t row = 0; row < rows.count; ++row)
    entries[row] = {start(row) - start(0), start(row + 1) - start(row)};
  const Rows elements{*rows.array.children[0], start(0), start(rows.count) - start(0)};
  duckdb_list_vector_reserve(vector, elements.count);
  WriteValues(element, elements, duckdb_list_vector_get_child(vector));
  duckdb_list_vector_set_size(vector, elements.count);
}

}  // namespace

ChunkWriter::ChunkWriter(const Result& result) : columns_(result.columns()) {
  result.Export(&stream_);
}

void ChunkWriter::Fill(duckdb_data_chunk chunk) {
  if (std::cmp_equal(next_row_, batch_.length)) {
    batch_.Reset();
    if (stream_.get_next(&stream_, &batch_) != 0) throw Error(stream_.get_last_error(&stream_));
    next_row_ = 0;
  }
  const size_t count = std::min<size_t>(batch_.length - next_row_, duckdb_vector_size());
  for (size_t i = 0; count > 0 && i < columns_.size(); ++i) {
    const Rows rows{*batch_.children[i], next_row_, count};
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    columns_[i].element ? WriteLists(*columns_[i].element, rows, vector)
                        : WriteValues(columns_[i].type, rows, vector);
  }
  duckdb_data_chunk_set_size(chunk, count);
  next_row_ += count;
}

}  // namespace circa::duck
