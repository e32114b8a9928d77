#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "circa/database.h"
#include "extension/duck.h"

namespace circa::duck {

// What Circa keeps for one DuckDB database, until that closes. It must hold no connection, which
// would keep the database open for ever. Thread-safe.
class Instance {
 public:
  // The database in `folder`, or without one the database in memory. Throws Error if the caller's
  // session may not touch files.
  Database Open(duckdb_client_context caller, const std::optional<std::string>& folder);

  // Without `info`, the connection's last query has none, as it failed.
  void Remember(idx_t connection, std::optional<QueryInfo> info);
  std::optional<QueryInfo> LastInfo(idx_t connection) const;

 private:
  using Remembered = std::pair<idx_t, std::optional<QueryInfo>>;

  mutable std::mutex mutex_;
  std::map<std::filesystem::path, Database> databases_;
  std::deque<Remembered> infos_;  // the latest first
};

using InstancePtr = std::shared_ptr<Instance>;

// The instance that a function was given as its extra info.
inline Instance& InstanceAt(void* extra_info) { return **static_cast<InstancePtr*>(extra_info); }

}  // namespace circa::duck
