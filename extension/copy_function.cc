// Loading is a COPY format, since that reads in the caller's own session: it sees temporary tables,
// data frames and the open transaction, and needs neither a connection nor any SQL of ours.
#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "base/types.h"
#include "extension/arguments.h"
#include "extension/chunk_reader.h"
#include "extension/functions.h"
#include "extension/pushed_load.h"

namespace circa::duck {
namespace {

using Method = decltype(&Database::Load);

struct Options {
  std::optional<std::string> folder;
  Method method = &Database::Load;
  uint64_t seed = 0;
};

struct Copy {
  ChunkReader reader;
  Options options;
};

Method MethodOf(const std::string& mode) {
  if (SameName(mode, "create")) return &Database::Load;
  if (SameName(mode, "replace")) return &Database::Replace;
  if (SameName(mode, "append")) return &Database::Append;
  throw Error(fmt::format("unknown MODE '{}': use 'create', 'replace' or 'append'", mode));
}

uint64_t SeedOf(const std::string& text) {
  uint64_t seed = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (fault != std::errc() || end != text.data() + text.size())
    throw Error(fmt::format("SEED is {}. Use a whole number from 0 to 2^64 - 1", text));
  return seed;
}

Options ReadOptions(duckdb_value given) {
  Options options;
  if (!IsGiven(given)) return options;
  duckdb_logical_type type = duckdb_get_value_type(given);
  for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
    const std::string name = TakeText(duckdb_struct_type_child_name(type, i));
    const auto text = [&] {
      const DuckValue value(duckdb_get_struct_child(given, i));
      if (!IsGiven(value)) throw Error(fmt::format("the option {} needs a value", name));
      return NameOf(value, name.c_str());
    };
    if (name == "FOLDER") {
      options.folder = text();
    } else if (name == "MODE") {
      options.method = MethodOf(text());
    } else if (name == "SEED") {
      options.seed = SeedOf(text());
    } else {
      throw Error(fmt::format("unknown option {}: FORMAT circa has MODE, FOLDER and SEED", name));
    }
  }
  return options;
}

// DuckDB takes the target for a file, and alters its name to write a temporary file or partitions.
// The prefix and the lack of a slash show that it has not.
std::string TableOf(std::string_view target) {
  constexpr std::string_view kPrefix = "circa:";
  if (!target.starts_with(kPrefix) || target.find('/') != std::string_view::npos) {
    throw Error(fmt::format(
        "cannot load into '{}': write TO 'circa:table', with no slash and no option about files",
        target));
  }
  return std::string(target.substr(kPrefix.size()));
}

void Bind(duckdb_copy_function_bind_info info) {
  Guard(duckdb_copy_function_bind_set_error, info, [&] {
    // The C API gives a format the types of the columns, and not their names.
    const DuckType row(duckdb_copy_function_bind_get_column_type(info, 0));
    if (duckdb_copy_function_bind_get_column_count(info) != 1 ||
        duckdb_get_type_id(row) != DUCKDB_TYPE_STRUCT) {
      throw Error(
          "FORMAT circa takes each row as one struct, which names the columns. Write "
          "COPY (SELECT t FROM source t) TO 'circa:table' (FORMAT circa), "
          "with an alias that is no column's name");
    }
    const DuckValue options(duckdb_copy_function_bind_get_options(info));
    Attach(duckdb_copy_function_bind_set_bind_data, info,
           std::make_unique<Copy>(ChunkReader(row), ReadOptions(options)));
  });
}

void Start(duckdb_copy_function_global_init_info info) {
  Guard(duckdb_copy_function_global_init_set_error, info, [&] {
    const auto& [reader, options] =
        *static_cast<const Copy*>(duckdb_copy_function_global_init_get_bind_data(info));
    const std::string table = TableOf(duckdb_copy_function_global_init_get_file_path(info));
    const Owned caller(duckdb_copy_function_global_init_get_client_context(info));
    Instance& instance = InstanceAt(duckdb_copy_function_global_init_get_extra_info(info));
    auto load = [database = instance.Open(caller, options.folder), table, method = options.method,
                 seed = options.seed](ArrowArrayStream* rows) mutable {
      (database.*method)(table, rows, {.seed = seed});
    };
    Released<ArrowArrayStream> schema;
    reader.ExportEmpty(&schema);
    Attach(duckdb_copy_function_global_init_set_global_state, info,
           std::make_unique<PushedLoad>(&schema, std::move(load)));
  });
}

void Take(duckdb_copy_function_sink_info info, duckdb_data_chunk chunk) {
  Guard(duckdb_copy_function_sink_set_error, info, [&] {
    const auto& copy = *static_cast<const Copy*>(duckdb_copy_function_sink_get_bind_data(info));
    Released<ArrowArrayStream> rows;
    copy.reader.Export(duckdb_data_chunk_get_vector(chunk, 0), duckdb_data_chunk_get_size(chunk),
                       &rows);
    static_cast<PushedLoad*>(duckdb_copy_function_sink_get_global_state(info))->Push(rows);
  });
}

void Finish(duckdb_copy_function_finalize_info info) {
  Guard(duckdb_copy_function_finalize_set_error, info, [&] {
    static_cast<PushedLoad*>(duckdb_copy_function_finalize_get_global_state(info))->Finish();
  });
}

}  // namespace

void RegisterCopy(duckdb_connection connection, const InstancePtr& instance) {
  const Owned function(duckdb_create_copy_function());
  duckdb_copy_function_set_name(function, "circa");
  Attach(duckdb_copy_function_set_extra_info, static_cast<duckdb_copy_function>(function),
         std::make_unique<InstancePtr>(instance));
  duckdb_copy_function_set_bind(function, Bind);
  duckdb_copy_function_set_global_init(function, Start);
  duckdb_copy_function_set_sink(function, Take);
  duckdb_copy_function_set_finalize(function, Finish);
  if (duckdb_register_copy_function(connection, function) != DuckDBSuccess)
    throw Error("DuckDB refused to register the COPY format circa");
}

}  // namespace circa::duck
