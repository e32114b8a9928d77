// The C API as a host would wrap it.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>

#include "circa/circa.h"
#include "tests/storage/arrow_source.h"

namespace circa {

struct FreeHandle {
  void operator()(circa_database* handle) const { circa_database_free(handle); }
  void operator()(circa_result* handle) const { circa_result_free(handle); }
  void operator()(circa_statement* handle) const { circa_statement_free(handle); }
  void operator()(circa_stream* handle) const { circa_stream_free(handle); }
  void operator()(circa_cancel* handle) const { circa_cancel_free(handle); }
};

template <typename T>
using Owned = std::unique_ptr<T, FreeHandle>;

inline void Check(circa_status status) {
  if (status != CIRCA_OK) throw std::runtime_error(circa_last_error());
}

// Calls a function whose last argument takes a new handle.
template <typename T, typename Function, typename... Arguments>
Owned<T> Make(Function function, Arguments... arguments) {
  T* handle = nullptr;
  Check(function(arguments..., &handle));
  return Owned<T>(handle);
}

inline Owned<circa_database> Open(circa_database_options options = {}) {
  options.size = sizeof options;
  return Make<circa_database>(circa_open, &options);
}

// `load` is circa_load or one of its kind.
inline uint64_t Feed(decltype(circa_load) load, circa_database* database, const char* table,
                     const ArrowSource& source) {
  ArrowArrayStream rows = StreamOf(source);
  uint64_t taken = 0;
  Check(load(database, table, &rows, nullptr, &taken));
  return taken;
}

// Has the table "t", whose column "x" counts from 0.
inline Owned<circa_database> OpenCounting(size_t rows, circa_database_options options = {}) {
  auto database = Open(options);
  Feed(circa_load, database.get(), "t", Counting(rows));
  return database;
}

inline Owned<circa_result> Ask(circa_database* database, const char* sql,
                               circa_query_options options = {}) {
  options.size = sizeof options;
  return Make<circa_result>(circa_query, database, sql, &options);
}

inline double Number(const circa_result* result, uint64_t column = 0, uint64_t row = 0) {
  double number = 0;
  Check(circa_result_number(result, row, column, &number));
  return number;
}

inline double Scalar(circa_database* database, const char* sql) {
  return Number(Ask(database, sql).get());
}

inline circa_info Info(const circa_result* result) {
  circa_info info{.size = sizeof info};
  Check(circa_result_info(result, &info));
  return info;
}

// The sum of the integers below `end`.
inline double SumBelow(double end) { return end * (end - 1) / 2; }

MATCHER_P2(FailsWith, status, part, "") {
  *result_listener << "with the message: " << circa_last_error();
  return arg == status && std::string(circa_last_error()).find(part) != std::string::npos;
}

}  // namespace circa
