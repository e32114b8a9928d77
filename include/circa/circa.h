// The C API, for C99 and later. Programs built against it keep working with later versions of the
// library that have the same SONAME.
//
// - Strings are UTF-8 and end in a zero byte. Circa copies what it needs of its arguments.
// - A pointer may be NULL only where a comment says so. Each `_free` function accepts NULL.
// - A handle that a call puts in `out` is the caller's to free. It is NULL after a failure.
// - Handles may be freed in any order, but not while another call uses them. All but a circa_stream
//   may be used from many threads at once.
// - A structure that starts with `size` may gain fields at its end. Set `size` to its sizeof, and
//   leave the fields that you do not need at zero, which is their default.
// - No exception leaves a function, and a callback must return: it may neither throw nor longjmp.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "circa/arrow.h"

// NOLINTBEGIN(readability-identifier-naming): these follow the customs of C
#ifdef __cplusplus
extern "C" {
#endif

// The version of the library in use, such as "0.1.0".
const char* circa_version(void);

// Errors

typedef int32_t circa_status;
enum {
  CIRCA_OK = 0,
  CIRCA_ERROR = 1,      // bad SQL, bad data, an unreadable file, or more than the memory limit
  CIRCA_CANCELLED = 2,  // by a circa_cancel, or by the progress callback of a load
  CIRCA_MISUSE = 3,     // a NULL argument, a wrong `size` or an unknown `kind`
  CIRCA_NO_MEMORY = 4,  // the system refused an allocation
  CIRCA_INTERNAL = 5    // a fault in Circa
};

// Why the last call that failed on this thread did; empty if none has. Valid until the next does.
const char* circa_last_error(void);

// Databases

typedef struct circa_database circa_database;

typedef struct circa_database_options {
  size_t size;
  // The database folder, created by the first load. NULL keeps all tables in memory.
  const char* path;
  // The most threads that one load or query uses, the caller's included; 0 takes every core.
  int64_t threads;
  // The most bytes that a query's groups, rows and join indexes may take, beside the tables, and
  // likewise the building of a declared index. 0 takes half of the machine's memory.
  uint64_t memory_limit;
  // What energy is estimated for: a built-in profile or the path of one. NULL is "server".
  const char* energy_profile;
} circa_database_options;

// Here and below, NULL options are the defaults.
circa_status circa_open(const circa_database_options* options, circa_database** out);
void circa_database_free(circa_database* database);

// Parameters

enum { CIRCA_NULL = 0, CIRCA_BOOLEAN = 1, CIRCA_INTEGER = 2, CIRCA_REAL = 3, CIRCA_TEXT = 4 };

// Its layout is fixed. For any other type, pass text and cast it in the statement, as in
// `$1::DATE`.
typedef struct circa_parameter {
  int64_t kind;     // CIRCA_NULL, …, which says which of the others is read
  int64_t integer;  // also of a boolean
  double real;
  const char* text;
} circa_parameter;

// Loading

typedef struct circa_load_options {
  size_t size;
  uint64_t seed;  // of the shuffle of the new rows
  // If set, called on the loading thread with the rows taken so far. Returning 0 cancels the load.
  // It must not change the database.
  int (*on_progress)(void* context, uint64_t rows);
  void* context;
} circa_load_options;

// Each consumes and releases `rows`, however it fails. A failure leaves the database as it was, and
// a query sees all of a change or none of it. `taken`, which may be NULL, gets the rows taken.

// Creates a table, which must not exist.
circa_status circa_load(circa_database* database, const char* table, struct ArrowArrayStream* rows,
                        const circa_load_options* options, uint64_t* taken);
// Creates a table, or replaces it whole.
circa_status circa_replace(circa_database* database, const char* table,
                           struct ArrowArrayStream* rows, const circa_load_options* options,
                           uint64_t* taken);
// Adds to a table. Columns are matched by name.
circa_status circa_append(circa_database* database, const char* table,
                          struct ArrowArrayStream* rows, const circa_load_options* options,
                          uint64_t* taken);
// Deletes the rows for which the SQL `condition` holds and appends `rows`, as one change.
// `parameters`, which may be NULL if there are none, are those of the condition.
circa_status circa_replace_where(circa_database* database, const char* table, const char* condition,
                                 const circa_parameter* parameters, size_t parameter_count,
                                 struct ArrowArrayStream* rows, const circa_load_options* options,
                                 uint64_t* taken);

circa_status circa_drop(circa_database* database, const char* table);

// Results

// An immutable table of answers.
typedef struct circa_result circa_result;

enum {
  CIRCA_EXACT = 0,
  CIRCA_DETERMINISTIC = 1,  // the intervals surely hold
  CIRCA_PROBABILISTIC = 2,  // all intervals together hold at the stated confidence, on any data
  CIRCA_ASYMPTOTIC = 3      // they hold only in the limit of large samples
};

// Its strings are never NULL, and live as long as the result.
typedef struct circa_info {
  size_t size;
  uint64_t row_count;
  uint64_t column_count;
  int32_t guarantee;   // CIRCA_EXACT, …
  int32_t budget_met;  // 0 for an interim result, and if a limit came before the error budget
  int32_t is_final;    // 0 for the interim results of a running query
  int32_t all_groups;  // whether the list of rows is proven to be the right one
  uint64_t unlisted_group_rows;  // if not: the most rows that a group never seen can have
  double confidence;
  const char* stopped_by;  // "time", "energy" or "rows", if that limit ended the query
  const char* limited_by;  // the value that took the most reading; empty without a budget
  const char* plan;        // as EXPLAIN names it
  int32_t threads;         // the most that a round used
  int32_t rounds;
  uint64_t rows_read;
  uint64_t rows_total;
  uint64_t bytes_read;
  uint64_t synopsis_bytes;  // of the indexes and join synopses that the plan holds
  double seconds;
  double planning_seconds;
  double joules;  // estimated from the work done, never measured
} circa_info;

// In a budgeted or streamed result, each aggregate column `x` is followed by `x_lo` and `x_hi`.
enum { CIRCA_ROLE_VALUE = 0, CIRCA_ROLE_LOWER = 1, CIRCA_ROLE_UPPER = 2 };

// The Arrow schema of the result has its type.
typedef struct circa_column {
  size_t size;
  const char* name;  // lives as long as the result
  int64_t role;      // CIRCA_ROLE_VALUE, …
} circa_column;

// These fill the first `out->size` bytes of `out`, with zero for any field that the library lacks.
circa_status circa_result_info(const circa_result* result, circa_info* out);
circa_status circa_result_column(const circa_result* result, uint64_t column, circa_column* out);

// A stream of all rows, which the caller releases. It may outlive the result.
circa_status circa_result_export(const circa_result* result, struct ArrowArrayStream* out);
// A cell that holds a number or a boolean, as the nearest double. NaN for NULL.
circa_status circa_result_number(const circa_result* result, uint64_t row, uint64_t column,
                                 double* out);
// Any cell as CAST(… AS VARCHAR) spells it, for circa_text_free to free. NULL for NULL.
circa_status circa_result_text(const circa_result* result, uint64_t row, uint64_t column,
                               char** out);
void circa_text_free(char* text);
void circa_result_free(circa_result* result);

// Cancellation

// A flag that stops each query that is given it, with CIRCA_CANCELLED. Once set, it stays set.
typedef struct circa_cancel circa_cancel;

circa_status circa_cancel_create(circa_cancel** out);
// Safe in a signal handler. Accepts NULL.
void circa_cancel_set(circa_cancel* cancel);
void circa_cancel_free(circa_cancel* cancel);

// Queries

typedef struct circa_query_options {
  size_t size;
  // Picks the sample. The same data, query and seeds give the same answer on any thread count.
  uint64_t seed;
  // The values of $1, $2, … or of each ? in turn. May be NULL if there are none.
  const circa_parameter* parameters;
  size_t parameter_count;
  const circa_cancel* cancel;  // may be NULL
  // If set, called on the querying thread with each interim result, which is lent for the call.
  // Returning 0 stops the query, which then gives that result. A circa_stream never calls it.
  int (*on_progress)(void* context, const circa_result* interim);
  void* context;
} circa_query_options;

// Runs any statement, on the tables as they are when it begins. `out` may be NULL.
circa_status circa_query(circa_database* database, const char* sql,
                         const circa_query_options* options, circa_result** out);

// A running query that yields ever narrower results, whose intervals all hold together. It works
// only inside circa_stream_next, and stops when it is freed.
typedef struct circa_stream circa_stream;

circa_status circa_query_stream(circa_database* database, const char* sql,
                                const circa_query_options* options, circa_stream** out);
// Gives CIRCA_OK and NULL after the last result, and after a call that failed.
circa_status circa_stream_next(circa_stream* stream, circa_result** out);
void circa_stream_free(circa_stream* stream);

// A parsed statement. Each run sees the tables as they are then.
typedef struct circa_statement circa_statement;

circa_status circa_prepare(circa_database* database, const char* sql, circa_statement** out);
circa_status circa_statement_parameter_count(const circa_statement* statement, size_t* out);
// As circa_query and circa_query_stream.
circa_status circa_statement_query(const circa_statement* statement,
                                   const circa_query_options* options, circa_result** out);
circa_status circa_statement_stream(const circa_statement* statement,
                                    const circa_query_options* options, circa_stream** out);
void circa_statement_free(circa_statement* statement);

#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)
