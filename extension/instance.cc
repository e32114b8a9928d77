#include "extension/instance.h"

#include <fmt/core.h>

#include <algorithm>

#include "extension/arguments.h"

namespace circa::duck {
namespace {

// DuckDB does not tell when a connection closes.
constexpr size_t kRememberedConnections = 1024;

std::filesystem::path PathOf(duckdb_client_context caller, const std::string& folder) {
  if (folder.empty()) throw Error("the folder's name is empty. Leave it out for tables in memory");
  const DuckValue allowed(
      duckdb_client_context_get_config_option(caller, "enable_external_access", nullptr));
  if (IsGiven(allowed) && !duckdb_get_bool(allowed)) {
    throw Error(fmt::format(
        "cannot open the folder \"{}\": enable_external_access is off. Use tables in memory",
        folder));
  }
  // The last separator makes the key the same before and after the folder exists.
  return std::filesystem::weakly_canonical(std::filesystem::absolute(folder)) / "";
}

}  // namespace

Database Instance::Open(duckdb_client_context caller, const std::optional<std::string>& folder) {
  const std::filesystem::path path = folder ? PathOf(caller, *folder).parent_path() : "";
  const std::scoped_lock lock(mutex_);
  return databases_.try_emplace(path, DatabaseOptions{.path = path}).first->second;
}

void Instance::Remember(idx_t connection, std::optional<QueryInfo> info) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(infos_, connection, &Remembered::first);
  if (known != infos_.end()) infos_.erase(known);
  infos_.emplace_front(connection, std::move(info));
  if (infos_.size() > kRememberedConnections) infos_.pop_back();
}

std::optional<QueryInfo> Instance::LastInfo(idx_t connection) const {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(infos_, connection, &Remembered::first);
  return known == infos_.end() ? std::nullopt : known->second;
}

}  // namespace circa::duck
