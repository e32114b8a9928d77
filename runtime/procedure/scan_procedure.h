#pragma once

#include <memory>

#include "runtime/procedure/compiler.h"
#include "runtime/query_plan.h"

namespace circa {

// A query of one stored table, which the router runs.
class ScanProcedure : public Procedure {
 public:
  ScanProcedure(BoundQuery query, const Compiler& compiler, uint64_t synopsis_bytes = 0);

  std::unique_ptr<Execution> Start(const Request& request) const override;
  const QueryPlan& plan() const { return plan_; }

 private:
  QueryPlan plan_;
  uint64_t synopsis_bytes_;
};

}  // namespace circa
