#include <fmt/core.h>

#include "extension/functions.h"

namespace circa::duck {

void RegisterTable(duckdb_connection connection, const InstancePtr& instance,
                   duckdb_table_function function, const char* name) {
  duckdb_table_function_set_name(function, name);
  Attach(duckdb_table_function_set_extra_info, function, std::make_unique<InstancePtr>(instance));
  if (duckdb_register_table_function(connection, function) != DuckDBSuccess)
    throw Error(fmt::format("DuckDB refused to register the function {}", name));
}

}  // namespace circa::duck

DUCKDB_EXTENSION_ENTRYPOINT(duckdb_connection connection, duckdb_extension_info info,
                            duckdb_extension_access* access) {
  bool is_loaded = false;
  circa::duck::Guard(access->set_error, info, [&] {
    const auto instance = std::make_shared<circa::duck::Instance>();
    circa::duck::RegisterQuery(connection, instance);
    circa::duck::RegisterInfo(connection, instance);
    circa::duck::RegisterCopy(connection, instance);
    is_loaded = true;
  });
  return is_loaded;
}
