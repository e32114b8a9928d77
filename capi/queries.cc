// Running statements: at once or as a stream, from text or prepared.
#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/parameters.h"

namespace circa::capi {
namespace {

QueryOptions Translate(const circa_query_options& given) {
  QueryOptions options{.seed = given.seed,
                       .parameters = ValuesOf(given.parameters, given.parameter_count)};
  if (given.cancel != nullptr) options.cancel = given.cancel->flag.get();
  if (given.on_progress != nullptr) {
    options.on_progress = [given](const Result& interim) {
      const circa_result lent{interim};
      return given.on_progress(given.context, &lent) != 0;
    };
  }
  return options;
}

// In these two, `run` takes QueryOptions.
template <typename Run>
circa_status QueryWith(const circa_query_options* options, circa_result** out, const Run& run) {
  const auto answer = [&] { return run(Translate(ReadSized(options))); };
  if (out == nullptr) return Guarded(answer);
  return Produce(out, [&] { return new circa_result{answer()}; });
}

template <typename Run>
circa_status StreamWith(const circa_query_options* options, circa_stream** out, const Run& run) {
  return Produce(out, [&] {
    const circa_query_options given = ReadSized(options);
    return new circa_stream{given.cancel != nullptr ? given.cancel->flag : nullptr,
                            run(Translate(given))};
  });
}

}  // namespace
}  // namespace circa::capi

using circa::QueryOptions;
using circa::capi::Guarded;
using circa::capi::Produce;
using circa::capi::QueryWith;
using circa::capi::Required;
using circa::capi::StreamWith;

circa_status circa_cancel_create(circa_cancel** out) {
  return Produce(out, [] { return new circa_cancel; });
}

void circa_cancel_set(circa_cancel* cancel) {
  static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler may call this");
  if (cancel != nullptr) cancel->flag->store(true);
}

void circa_cancel_free(circa_cancel* cancel) { delete cancel; }

circa_status circa_query(circa_database* database, const char* sql,
                         const circa_query_options* options, circa_result** out) {
  return QueryWith(options, out, [&](const QueryOptions& with) {
    return Required(database, "database")->database.Query(Required(sql, "sql"), with);
  });
}

circa_status circa_query_stream(circa_database* database, const char* sql,
                                const circa_query_options* options, circa_stream** out) {
  return StreamWith(options, out, [&](const QueryOptions& with) {
    return Required(database, "database")->database.Stream(Required(sql, "sql"), with);
  });
}

circa_status circa_stream_next(circa_stream* stream, circa_result** out) {
  return Produce(out, [&] {
    auto result = Required(stream, "stream")->stream.Next();
    return result ? new circa_result{std::move(*result)} : nullptr;
  });
}

void circa_stream_free(circa_stream* stream) { delete stream; }

circa_status circa_prepare(circa_database* database, const char* sql, circa_statement** out) {
  return Produce(out, [&] {
    return new circa_statement{
        Required(database, "database")->database.Prepare(Required(sql, "sql"))};
  });
}

circa_status circa_statement_parameter_count(const circa_statement* statement, size_t* out) {
  return Guarded([&] {
    *Required(out, "out") = Required(statement, "statement")->statement.parameter_count();
  });
}

circa_status circa_statement_query(const circa_statement* statement,
                                   const circa_query_options* options, circa_result** out) {
  return QueryWith(options, out, [&](const QueryOptions& with) {
    return Required(statement, "statement")->statement.Query(with);
  });
}

circa_status circa_statement_stream(const circa_statement* statement,
                                    const circa_query_options* options, circa_stream** out) {
  return StreamWith(options, out, [&](const QueryOptions& with) {
    return Required(statement, "statement")->statement.Stream(with);
  });
}

void circa_statement_free(circa_statement* statement) { delete statement; }
