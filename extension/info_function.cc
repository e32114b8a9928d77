#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "extension/duck_types.h"
#include "extension/functions.h"

namespace circa::duck {
namespace {

std::vector<std::pair<const char*, Value>> CellsOf(const QueryInfo& info) {
  const auto real = [](std::optional<double> value) {
    return value ? Value::Real(*value) : Value::Null({TypeId::kDouble});
  };
  return {{"guarantee", Value::Text(std::string(GuaranteeName(info.guarantee)))},
          {"confidence", real(info.confidence)},
          {"budget_met", Value::Boolean(info.budget_met)},
          {"stopped_by", Value::Text(info.stopped_by)},
          {"all_groups", Value::Boolean(info.all_groups)},
          {"unlisted_group_rows", Value::Integer(info.unlisted_group_rows)},
          {"limited_by", Value::Text(info.limited_by)},
          {"plan", Value::Text(info.plan)},
          {"threads", Value::Integer(info.threads)},
          {"rounds", Value::Integer(info.rounds)},
          {"rows_read", Value::Integer(info.rows_read)},
          {"rows_total", Value::Integer(info.rows_total)},
          {"bytes_read", Value::Integer(info.bytes_read)},
          {"synopsis_bytes", Value::Integer(info.synopsis_bytes)},
          {"seconds", real(info.seconds)},
          {"joules", real(info.joules)},
          {"measured_joules", real(info.measured_joules)}};
}

void WriteCell(const Value& cell, duckdb_vector vector) {
  void* data = duckdb_vector_get_data(vector);
  if (cell.is_null()) {
    duckdb_vector_ensure_validity_writable(vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), 0);
  } else if (cell.type().id == TypeId::kVarchar) {
    duckdb_vector_assign_string_element_len(vector, 0, cell.text().data(), cell.text().size());
  } else if (cell.type().id == TypeId::kDouble) {
    *static_cast<double*>(data) = cell.real();
  } else if (cell.type().id == TypeId::kBoolean) {
    *static_cast<bool*>(data) = cell.integer() != 0;
  } else {
    *static_cast<int64_t*>(data) = static_cast<int64_t>(cell.integer());
  }
}

void Bind(duckdb_bind_info info) {
  Guard(duckdb_bind_set_error, info, [&] {
    for (const auto& [name, cell] : CellsOf({}))
      duckdb_bind_add_result_column(info, name, ToDuck(cell.type()));
    Attach(duckdb_bind_set_bind_data, info,
           std::make_unique<idx_t>(duckdb_client_context_get_connection_id(CallerOf(info))));
  });
}

using Pending = std::optional<QueryInfo>;

void Start(duckdb_init_info info) {
  Guard(duckdb_init_set_error, info, [&] {
    const idx_t connection = *static_cast<const idx_t*>(duckdb_init_get_bind_data(info));
    const Instance& instance = InstanceAt(duckdb_init_get_extra_info(info));
    Attach(duckdb_init_set_init_data, info,
           std::make_unique<Pending>(instance.LastInfo(connection)));
  });
}

void Scan(duckdb_function_info info, duckdb_data_chunk chunk) {
  Guard(duckdb_function_set_error, info, [&] {
    const Pending row =
        std::exchange(*static_cast<Pending*>(duckdb_function_get_init_data(info)), std::nullopt);
    if (row) {
      idx_t column = 0;
      for (const auto& [name, cell] : CellsOf(*row))
        WriteCell(cell, duckdb_data_chunk_get_vector(chunk, column++));
    }
    duckdb_data_chunk_set_size(chunk, row ? 1 : 0);
  });
}

}  // namespace

void RegisterInfo(duckdb_connection connection, const InstancePtr& instance) {
  const Owned function(duckdb_create_table_function());
  duckdb_table_function_set_bind(function, Bind);
  duckdb_table_function_set_init(function, Start);
  duckdb_table_function_set_function(function, Scan);
  RegisterTable(connection, instance, function, "circa_info");
}

}  // namespace circa::duck
