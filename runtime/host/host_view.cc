#include "runtime/host/host_view.h"

#include <algorithm>

#include "runtime/engine.h"
#include "runtime/join/derived_cache.h"

namespace circa {
namespace {

bool ReachesUnnamedTables(std::string_view word) {
  return word == "information_schema" || word == "query" || word == "query_table" ||
         word == "show" || word.starts_with("duckdb_") || word.starts_with("pg_") ||
         word.starts_with("sqlite_");
}

}  // namespace

// Every plan carries the session's zone.
HostView::HostView(const Database& database)
    : engine_(database.engine_),
      zone_(engine_->Plan(*engine_->Parse("SELECT 1"), {})->compiler.zone) {}

std::optional<HostQuery> HostView::Plan(std::string_view sql, std::optional<Refusal::Kind> refusal,
                                        std::span<const Value> parameters) const {
  const TableFinder find = [&](std::string_view name) { return engine_->catalog().Find(name); };
  return PlanHandOver(sql, refusal, find, parameters, zone_);
}

std::vector<std::shared_ptr<HostTable>> HostView::Pin(const HostQuery& query) const {
  const bool takes_all = std::ranges::any_of(query.words, ReachesUnnamedTables);
  std::vector<std::shared_ptr<HostTable>> tables;
  for (const TableInfo& table : engine_->Tables()) {
    if (takes_all || std::ranges::binary_search(query.words, FoldCase(table.name))) {
      tables.push_back(
          std::make_shared<HostTable>(engine_, engine_->catalog().Find(table.name), zone_.name()));
    }
  }
  return tables;
}

int HostView::threads() const { return engine_->workers().count(); }

uint64_t HostView::memory_limit() const { return engine_->cache().limit(); }

}  // namespace circa
