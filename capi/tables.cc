// Opening a database, and changing its tables.
#include <fmt/format.h>

#include <functional>
#include <utility>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/parameters.h"

namespace circa::capi {
namespace {

DatabaseOptions Translate(const circa_database_options& given) {
  if (given.threads < 0 || !std::in_range<int>(given.threads))
    throw Error(fmt::format("cannot use {} threads. Give a count, or 0 for all", given.threads));
  DatabaseOptions options{.path = given.path != nullptr ? given.path : "",
                          .threads = static_cast<int>(given.threads),
                          .memory_limit = given.memory_limit};
  if (given.energy_profile != nullptr) options.energy_profile = given.energy_profile;
  return options;
}

LoadOptions Translate(const circa_load_options& given) {
  LoadOptions options{.seed = given.seed};
  if (given.on_progress != nullptr) {
    options.on_progress = [given](uint64_t rows) {
      if (given.on_progress(given.context, rows) == 0) throw LoadCancelled();
      return true;
    };
  }
  return options;
}

// `load` takes the arguments of Database::Load, after the database.
template <typename Load>
circa_status LoadWith(const Load& load, circa_database* database, const char* table,
                      ArrowArrayStream* rows, const circa_load_options* options, uint64_t* taken) {
  uint64_t count = 0;
  const circa_status status = Guarded([&] {
    Database& target = Required(database, "database")->database;
    count = std::invoke(load, target, Required(table, "table"), Required(rows, "rows"),
                        Translate(ReadSized(options)));
  });
  // The stream is still ours if an argument was refused.
  if (rows != nullptr && rows->release != nullptr) rows->release(rows);
  if (taken != nullptr) *taken = count;
  return status;
}

}  // namespace
}  // namespace circa::capi

using circa::Database;
using circa::capi::Guarded;
using circa::capi::LoadWith;
using circa::capi::Required;

circa_status circa_open(const circa_database_options* options, circa_database** out) {
  return circa::capi::Produce(out, [&] {
    return new circa_database{Database(circa::capi::Translate(circa::capi::ReadSized(options)))};
  });
}

void circa_database_free(circa_database* database) { delete database; }

circa_status circa_load(circa_database* database, const char* table, ArrowArrayStream* rows,
                        const circa_load_options* options, uint64_t* taken) {
  return LoadWith(&Database::Load, database, table, rows, options, taken);
}

circa_status circa_replace(circa_database* database, const char* table, ArrowArrayStream* rows,
                           const circa_load_options* options, uint64_t* taken) {
  return LoadWith(&Database::Replace, database, table, rows, options, taken);
}

circa_status circa_append(circa_database* database, const char* table, ArrowArrayStream* rows,
                          const circa_load_options* options, uint64_t* taken) {
  return LoadWith(&Database::Append, database, table, rows, options, taken);
}

circa_status circa_replace_where(circa_database* database, const char* table, const char* condition,
                                 const circa_parameter* parameters, size_t parameter_count,
                                 ArrowArrayStream* rows, const circa_load_options* options,
                                 uint64_t* taken) {
  const auto replace = [&](Database& target, const char* name, ArrowArrayStream* stream,
                           const circa::LoadOptions& with) {
    return target.ReplaceWhere(name, Required(condition, "condition"), stream, with,
                               circa::capi::ValuesOf(parameters, parameter_count));
  };
  return LoadWith(replace, database, table, rows, options, taken);
}

circa_status circa_drop(circa_database* database, const char* table) {
  return Guarded([&] { Required(database, "database")->database.Drop(Required(table, "table")); });
}
