// What the extension adds to DuckDB's SQL.
#pragma once

#include "extension/instance.h"

namespace circa::duck {

// FROM circa('SELECT …')
void RegisterQuery(duckdb_connection connection, const InstancePtr& instance);
// FROM circa_info()
void RegisterInfo(duckdb_connection connection, const InstancePtr& instance);
// COPY … TO 'circa:table' (FORMAT circa)
void RegisterCopy(duckdb_connection connection, const InstancePtr& instance);

// Completes and registers a table function, whose callbacks get `instance` as their extra info.
void RegisterTable(duckdb_connection connection, const InstancePtr& instance,
                   duckdb_table_function function, const char* name);

inline Owned<duckdb_client_context> CallerOf(duckdb_bind_info info) {
  duckdb_client_context caller = nullptr;
  duckdb_table_function_get_client_context(info, &caller);
  return Owned(caller);
}

}  // namespace circa::duck
