#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "circa/arrow.h"
#include "circa/check.h"
#include "circa/error.h"
#include "circa/load.h"
#include "circa/placement.h"
#include "circa/query.h"
#include "circa/result.h"
#include "circa/statistics.h"
#include "circa/value.h"

namespace circa {

struct DatabaseOptions {
  // The database folder, created by the first load. Empty keeps all tables in memory.
  std::filesystem::path path;
  // The most threads that a load or a query uses; 0 takes every core that the process may use.
  int threads = 0;
  // What energy is estimated for: "server", "laptop", "horowitz-45nm", "jouppi-7nm", or the path of
  // a profile's file.
  std::string energy_profile = "server";
  // The most bytes that a query's groups, rows and join indexes may take, beside the tables, and
  // likewise the building of a declared index. 0 takes half of the machine's memory. A load keeps
  // within it too, but needs room for one run of rows.
  uint64_t memory_limit = 0;
};

struct QueryOptions {
  // Picks the sample. The same data, query and seeds give the same answer on any thread count.
  uint64_t seed = 0;
  // The values of $1, $2, … or of each ? in turn.
  std::vector<Value> parameters;
  // Makes Query report as Stream does: called on the querying thread with each interim result.
  // Returning false stops the query, which then returns that result.
  std::function<bool(const Result&)> on_progress;
  // Once another thread or a signal handler sets this, the query throws Cancelled. It must outlive
  // the query.
  const std::atomic<bool>* cancel = nullptr;
  // For tests and experiments: the name of a plan, as EXPLAIN lists it, to run whatever it costs.
  std::string plan;
};

// A running query that yields ever narrower results. It works only inside Next, and stops when it
// is destroyed. The intervals of all its results hold together, however many the caller takes.
// It keeps its snapshot of the table alive. Use it from one thread at a time.
class ResultStream {
 public:
  class State;
  explicit ResultStream(std::unique_ptr<State> state);
  ResultStream(ResultStream&&) noexcept;
  ResultStream& operator=(ResultStream&&) noexcept;
  ~ResultStream();

  // The next result, or nothing after the last one. The last one is that of Query, or more
  // precise.
  std::optional<Result> Next();

 private:
  std::unique_ptr<State> state_;
};

class Engine;
class SteppedQuery;
struct PlanEstimate;

// A parsed statement. Each run sees the tables as they are then. Safe to run from many threads.
class Statement {
 public:
  struct Parsed;

  int parameter_count() const;
  // The columns that Query would return now. It changes nothing, and runs no plain SELECT.
  std::vector<ResultColumn> Columns(const std::vector<Value>& parameters = {}) const;
  Result Query(const QueryOptions& options = {}) const;
  ResultStream Stream(const QueryOptions& options = {}) const;

  // For an engine with its own optimiser and scheduler. Both need a SELECT, and circa/embedding.h.
  // What EXPLAIN lists. It takes the small first step of each plan, and does not run the query.
  std::vector<PlanEstimate> Plans(const QueryOptions& options = {}) const;
  // Query, to be run a step at a time on the caller's thread.
  SteppedQuery Start(const QueryOptions& options = {}) const;

 private:
  friend class Database;
  Statement(std::shared_ptr<Engine> engine, std::shared_ptr<const Parsed> parsed);

  std::shared_ptr<Engine> engine_;
  std::shared_ptr<const Parsed> parsed_;
};

// A set of tables. All methods may be called from many threads, and throw Error for a caller's
// mistake. A query sees the table as it was when the query began. Copies share the same tables.
class Database {
 public:
  explicit Database(const DatabaseOptions& options = {});

  // Each consumes and releases `rows`, even if it fails, and returns the number of rows taken.
  // A failure leaves the database as it was.
  uint64_t Load(std::string_view table, ArrowArrayStream* rows, const LoadOptions& options = {});
  uint64_t Replace(std::string_view table, ArrowArrayStream* rows, const LoadOptions& options = {});
  uint64_t Append(std::string_view table, ArrowArrayStream* rows, const LoadOptions& options = {});

  // Deletes the rows for which the SQL `condition` holds and appends `rows`, as one change.
  uint64_t ReplaceWhere(std::string_view table, std::string_view condition, ArrowArrayStream* rows,
                        const LoadOptions& options = {}, const std::vector<Value>& parameters = {});

  void Drop(std::string_view table);
  std::vector<TableInfo> Tables() const;
  // One of those, if it exists.
  std::optional<TableInfo> FindTable(std::string_view table) const;
  // Reads every file of the folder afresh, and lists those that are damaged or missing. It changes
  // nothing, and writers may go on. A database in memory has no files. `cancel` is as for a query.
  CheckReport Check(const std::atomic<bool>* cancel = nullptr) const;

  // Simulates the placement on a copy, which queries with an error budget may then be routed to. It
  // replaces any earlier one, follows appends, and is never stored.
  PlacementReport Place(std::string_view table, const Placement& placement);
  void Unplace(std::string_view table);
  // The placement that serves these queries at the least cost. They read one table, and each has an
  // error budget, which it is expected to meet.
  Advice Advise(const std::vector<std::string>& queries, const AdviceOptions& options) const;
  // The same tables, with threads, settings and placements of its own.
  Database Fork(int threads) const;

  // The first statement with a time or an energy budget calibrates the cost model.
  Statement Prepare(std::string_view sql) const;
  Result Query(std::string_view sql, const QueryOptions& options = {}) const;
  Result Query(const QueryDescription& query, const QueryOptions& options = {}) const;
  ResultStream Stream(std::string_view sql, const QueryOptions& options = {}) const;

  // Estimates a caller's own aggregate of the rows of `select` from a random sample of the table.
  // `select` lists numbers or booleans, and may have a WHERE. Rows with a NULL are left out.
  // The same data and seeds give the same result on any thread count.
  BootstrapResult Bootstrap(std::string_view select, const RowStatistic& statistic,
                            const BootstrapOptions& options = {}) const;

 private:
  friend class HostView;
  friend class Shard;
  explicit Database(std::shared_ptr<Engine> engine);

  std::shared_ptr<Engine> engine_;
};

// A built-in energy profile as the text of a file, to be edited. Throws Error for another name.
std::string EnergyProfileText(std::string_view name);

// The instruction set that the kernels use, and those this machine could use, best first.
// The environment variable CIRCA_SIMD, read once, forces one of them.
std::string SimdTarget();
std::vector<std::string> SimdTargets();

}  // namespace circa
