#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/procedure/compiler.h"
#include "runtime/query_plan.h"

namespace circa {

// A query of one stored table, which the router runs.
class ScanProcedure : public Procedure {
 public:
  // For a join, `synopsis_bytes` is what its table holds. A run may take the rest of the memory
  // limit.
  ScanProcedure(BoundQuery query, const Compiler& compiler,
                std::optional<uint64_t> synopsis_bytes = std::nullopt);

  std::unique_ptr<Execution> Start(const Request& request) const override;
  const QueryPlan& plan() const { return plan_; }

 private:
  QueryPlan plan_;
  std::optional<uint64_t> synopsis_bytes_;
  uint64_t memory_limit_;
};

}  // namespace circa
