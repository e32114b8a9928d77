// The synopses that a query could read, and the names of the plans that do.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/summary/summary.h"

namespace circa {

// A synopsis's name follows this in that of its plan.
inline constexpr std::string_view kSynopsisPlan = "synopsis ";

struct SummarySource {
  const Table* table = nullptr;
  const StoredSynopsis* stored = nullptr;

  const SynopsisRecord& record() const { return stored->record; }
  const Summary& summary() const { return SummaryOf(*stored, *table); }
  bool is_cube() const { return record().kind == SummaryKind::kCube; }
  std::string plan_name() const { return std::string(kSynopsisPlan) + record().name; }
};

// Each once. They last as long as the query's tables.
std::vector<SummarySource> SourcesOf(const BoundQuery& query);

// Between a flag for each source and the name of the plan that reads just those. The second throws
// Error for a synopsis that is not among them.
std::string PlanNameOf(std::span<const SummarySource> sources, const std::vector<bool>& used);
std::vector<bool> SourcesNamed(std::span<const SummarySource> sources, std::string_view plan);

}  // namespace circa
