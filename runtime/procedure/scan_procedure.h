#pragma once

#include <memory>

#include "runtime/procedure/compiler.h"
#include "runtime/query_plan.h"

namespace circa {

// A query of one stored table, which the router runs.
class ScanProcedure : public Procedure {
 public:
  ScanProcedure(BoundQuery query, const Compiler& compiler);

  std::unique_ptr<Execution> Start(const Request& request) const override;
  const QueryPlan& plan() const { return plan_; }

 private:
  QueryPlan plan_;
};

}  // namespace circa
