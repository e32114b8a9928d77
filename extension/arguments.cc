#include "extension/arguments.h"

#include <fmt/core.h>

#include <type_traits>

#include "circa/error.h"
#include "extension/duck_types.h"
#include "storage/arrow_parts.h"

namespace circa::duck {
namespace {

// Calls `read` with the bytes in which a vector would hold the value.
template <typename Read>
void ReadStored(duckdb_value value, const Read& read) {
  const Owned vector(duckdb_create_vector(duckdb_get_value_type(value), 1));
  if (vector == nullptr) throw std::bad_alloc();
  duckdb_vector_reference_value(vector, value);
  read(duckdb_vector_get_data(vector));
}

Value ToParameter(duckdb_value value, size_t position) {
  const std::optional<Type> type = FromDuck(duckdb_get_value_type(value));
  if (!type) {
    throw Error(fmt::format("parameter {} has a type that Circa lacks. Cast it to a number or text",
                            position));
  }
  if (duckdb_is_null_value(value)) return Value::Null(*type);
  if (type->id == TypeId::kVarchar) return Value::Text(TextOf(value));
  Value parameter;
  ReadStored(value, [&](const void* data) {
    VisitStored(*type, [&]<typename T>(T) {
      const T stored = LoadAt<T>(data, 0);
      if constexpr (std::is_floating_point_v<T>) {
        parameter = Value::Real(stored, *type);
      } else if constexpr (std::is_same_v<T, duckdb_interval>) {
        const UInt128 high = UInt128{static_cast<uint32_t>(stored.months)} << 32 |
                             static_cast<uint32_t>(stored.days);
        parameter = Value::Integer(high << 64 | static_cast<uint64_t>(stored.micros), *type);
      } else if constexpr (!std::is_same_v<T, duckdb_string_t>) {
        parameter = Value::Integer(stored, *type);
      }
    });
  });
  return parameter;
}

}  // namespace

bool IsGiven(duckdb_value value) { return value != nullptr && !duckdb_is_null_value(value); }

std::string TextOf(duckdb_value value) {
  if (duckdb_get_type_id(duckdb_get_value_type(value)) != DUCKDB_TYPE_VARCHAR)
    return TakeText(duckdb_get_varchar(value));
  std::string text;
  ReadStored(value, [&](void* data) {
    auto* stored = static_cast<duckdb_string_t*>(data);
    text.assign(duckdb_string_t_data(stored), duckdb_string_t_length(*stored));
  });
  return text;
}

std::string NameOf(duckdb_value value, const char* what) {
  std::string text = TextOf(value);
  if (text.find('\0') != std::string::npos)
    throw Error(fmt::format("{} holds a zero byte. Take it out", what));
  return text;
}

std::vector<Value> ParametersOf(duckdb_value values) {
  duckdb_logical_type type = duckdb_get_value_type(values);
  const bool is_list = duckdb_get_type_id(type) == DUCKDB_TYPE_LIST;
  if (!is_list && duckdb_get_type_id(type) != DUCKDB_TYPE_STRUCT)
    throw Error("parameters must be a list or a row, such as [1, 2] or row(1, 'north')");
  const idx_t count = is_list ? duckdb_get_list_size(values) : duckdb_struct_type_child_count(type);
  std::vector<Value> parameters;
  for (idx_t i = 0; i < count; ++i) {
    const DuckValue value(is_list ? duckdb_get_list_child(values, i)
                                  : duckdb_get_struct_child(values, i));
    parameters.push_back(ToParameter(value, i + 1));
  }
  return parameters;
}

}  // namespace circa::duck
