#include "extension/chunk_reader.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <type_traits>

#include "extension/duck_types.h"
#include "storage/arrow_export.h"
#include "storage/arrow_parts.h"
#include "storage/column_error.h"

namespace circa::duck {
namespace {

void MarkNulls(duckdb_vector vector, Vector& out) {
  const uint64_t* bits = duckdb_vector_get_validity(vector);
  if (bits == nullptr) return;
  out.valid.resize(out.size, 1);
  for (size_t row = 0; row < out.size; ++row) out.valid[row] &= BitAt(bits, row);
}

std::string_view ViewOf(const duckdb_string_t& text) {
  const uint32_t size = text.value.inlined.length;
  const bool is_inlined = size <= sizeof(text.value.inlined.inlined);
  return {is_inlined ? text.value.inlined.inlined : text.value.pointer.ptr, size};
}

}  // namespace

ChunkReader::ChunkReader(duckdb_logical_type row_type) {
  for (idx_t i = 0; i < duckdb_struct_type_child_count(row_type); ++i) {
    names_.push_back(TakeText(duckdb_struct_type_child_name(row_type, i)));
    columns_.push_back(Describe(names_[i], DuckType(duckdb_struct_type_child_type(row_type, i))));
  }
}

ChunkReader::Column ChunkReader::Describe(const std::string& name, duckdb_logical_type type) {
  if (name.empty()) throw Error("cannot load a column that has no name. Give each one an alias");
  const std::optional<Type> known = FromDuck(type);
  if (!known || known->id == TypeId::kInterval)
    RefuseColumn(name, "Circa cannot store its type. Leave it out, or cast it to a number or text");
  if (duckdb_get_type_id(type) != DUCKDB_TYPE_ENUM) return {*known, *known};
  const DuckType codes(duckdb_create_logical_type(duckdb_enum_internal_type(type)));
  Column column{*known, FromDuck(codes).value()};
  for (idx_t code = 0; code < duckdb_enum_dictionary_size(type); ++code)
    column.labels.push_back(TakeText(duckdb_enum_dictionary_value(type, code)));
  return column;
}

// What DuckDB leaves under a NULL is arbitrary, so it is never followed as a code or a pointer.
Vector ChunkReader::Read(const Column& column, duckdb_vector vector, size_t count) {
  Vector out(column.type, count);
  MarkNulls(vector, out);
  const void* data = duckdb_vector_get_data(vector);
  const auto fill = [&](auto& values, const auto& value_of) {
    for (size_t row = 0; row < count; ++row) values[row] = value_of(row);
  };
  const auto fill_texts = [&](const auto& text_of) {
    fill(out.texts, [&](size_t row) { return out.IsNull(row) ? "" : text_of(row); });
  };
  VisitStored(column.stored, [&]<typename T>(T) {
    const auto load = [data](size_t row) { return LoadAt<T>(data, row); };
    if constexpr (std::is_same_v<T, duckdb_string_t>) {
      fill_texts([&](size_t row) { return ViewOf(static_cast<const T*>(data)[row]); });
    } else if constexpr (std::is_floating_point_v<T>) {
      fill(out.reals, load);
    } else if constexpr (!std::is_same_v<T, duckdb_interval>) {
      if (IsText(column.type)) {
        fill_texts([&](size_t row) { return std::string_view(column.labels[load(row)]); });
      } else {
        PhysicalOf(column.type) == Physical::kInt64 ? fill(out.integers, load)
                                                    : fill(out.wide, load);
      }
    }
  });
  return out;
}

void ChunkReader::Export(duckdb_vector rows, size_t count, ArrowArrayStream* out) const {
  auto vectors = std::make_shared<std::vector<Vector>>();
  // The fields of a NULL struct are NULL too.
  for (size_t i = 0; i < columns_.size(); ++i)
    vectors->push_back(Read(columns_[i], duckdb_struct_vector_get_child(rows, i), count));
  ExportVectors(names_, std::move(vectors), "UTC", out);
}

void ChunkReader::ExportEmpty(ArrowArrayStream* out) const {
  auto vectors = std::make_shared<std::vector<Vector>>();
  for (const Column& column : columns_) vectors->emplace_back(column.type, 0);
  ExportVectors(names_, std::move(vectors), "UTC", out);
}

}  // namespace circa::duck
