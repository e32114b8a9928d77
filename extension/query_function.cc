// Binding only finds the columns. Each execution runs the statement anew, so that a prepared
// statement is never stale, and describing a DELETE deletes nothing.
#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "base/types.h"
#include "extension/arguments.h"
#include "extension/chunk_writer.h"
#include "extension/duck_types.h"
#include "extension/functions.h"

namespace circa::duck {
namespace {

struct Call {
  Statement statement;
  QueryOptions options;
  std::vector<ResultColumn> columns;
  idx_t connection;
};

using Execution = std::optional<ChunkWriter>;  // empty until the statement has run

bool AreAlike(const ResultColumn& a, const ResultColumn& b) {
  return std::tie(a.name, a.type, a.element) == std::tie(b.name, b.type, b.element);
}

// A table function may not repeat a name. DuckDB numbers those of a subquery in the same way.
std::string UniqueName(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (int number = 1; !taken.insert(FoldCase(name)).second; ++number)
    name = wanted + '_' + std::to_string(number);
  return name;
}

Call ReadCall(duckdb_bind_info info, duckdb_client_context caller) {
  const auto named = [&](const char* name) {
    return DuckValue(duckdb_bind_get_named_parameter(info, name));
  };
  const DuckValue sql(duckdb_bind_get_parameter(info, 0));
  if (!IsGiven(sql)) throw Error("the statement is NULL. Pass SQL text, as in circa('SELECT …')");
  std::optional<std::string> folder;
  QueryOptions options;
  if (const DuckValue given = named("folder"); IsGiven(given)) folder = NameOf(given, "the folder");
  if (const DuckValue given = named("seed"); IsGiven(given))
    options.seed = duckdb_get_uint64(given);
  if (const DuckValue given = named("parameters"); IsGiven(given))
    options.parameters = ParametersOf(given);
  const Database database = InstanceAt(duckdb_bind_get_extra_info(info)).Open(caller, folder);
  const Statement statement = database.Prepare(NameOf(sql, "the statement"));
  return {statement, options, statement.Columns(options.parameters),
          duckdb_client_context_get_connection_id(caller)};
}

void Bind(duckdb_bind_info info) {
  Guard(duckdb_bind_set_error, info, [&] {
    auto call = std::make_unique<Call>(ReadCall(info, CallerOf(info)));
    std::set<std::string> taken;
    for (const ResultColumn& column : call->columns)
      duckdb_bind_add_result_column(info, UniqueName(column.name, taken).c_str(), ToDuck(column));
    // DuckDB needs a column, and has this one for its own statements without a result.
    if (call->columns.empty())
      duckdb_bind_add_result_column(info, "Success", ToDuck(Type{TypeId::kBoolean}));
    Attach(duckdb_bind_set_bind_data, info, std::move(call));
  });
}

void Start(duckdb_init_info info) {
  Guard(duckdb_init_set_error, info,
        [&] { Attach(duckdb_init_set_init_data, info, std::make_unique<Execution>()); });
}

Result Run(const Call& call, Instance& instance) {
  instance.Remember(call.connection, std::nullopt);
  Result result = call.statement.Query(call.options);
  if (!std::ranges::equal(result.columns(), call.columns, AreAlike))
    throw Error(
        "the result's columns have changed since DuckDB bound it. Issue the statement again");
  instance.Remember(call.connection, result.info());
  return result;
}

void Scan(duckdb_function_info info, duckdb_data_chunk chunk) {
  Guard(duckdb_function_set_error, info, [&] {
    auto& execution = *static_cast<Execution*>(duckdb_function_get_init_data(info));
    if (!execution) {
      execution.emplace(Run(*static_cast<const Call*>(duckdb_function_get_bind_data(info)),
                            InstanceAt(duckdb_function_get_extra_info(info))));
    }
    execution->Fill(chunk);
  });
}

}  // namespace

void RegisterQuery(duckdb_connection connection, const InstancePtr& instance) {
  const Owned function(duckdb_create_table_function());
  const DuckType text = ToDuck(Type{TypeId::kVarchar});
  duckdb_table_function_add_parameter(function, text);
  duckdb_table_function_add_named_parameter(function, "folder", text);
  duckdb_table_function_add_named_parameter(function, "seed", ToDuck(Type{TypeId::kUBigInt}));
  duckdb_table_function_add_named_parameter(function, "parameters",
                                            DuckType(duckdb_create_logical_type(DUCKDB_TYPE_ANY)));
  duckdb_table_function_set_bind(function, Bind);
  duckdb_table_function_set_init(function, Start);
  duckdb_table_function_set_function(function, Scan);
  RegisterTable(connection, instance, function, "circa");
}

}  // namespace circa::duck
