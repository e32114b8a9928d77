// What a host engine that answers in Circa's place needs of a database.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "circa/database.h"
#include "planner/hand_over.h"
#include "runtime/host/host_table.h"

namespace circa {

// For one query: it keeps the time zone that the database had when it was made.
class HostView {
 public:
  explicit HostView(const Database& database);

  // As PlanHandOver.
  std::optional<HostQuery> Plan(std::string_view sql, std::optional<Refusal::Kind> refusal,
                                std::span<const Value> parameters) const;
  // The current snapshots of the tables that the query names, or of all if it may look into the
  // catalog.
  std::vector<std::shared_ptr<HostTable>> Pin(const HostQuery& query) const;

  const TimeZone& zone() const { return zone_; }
  int threads() const;
  uint64_t memory_limit() const;

 private:
  std::shared_ptr<Engine> engine_;
  TimeZone zone_;
};

}  // namespace circa
