#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/lazy.h"
#include "runtime/procedure/compiler.h"
#include "runtime/summary/cube_query.h"
#include "runtime/summary/estimate_plan.h"

namespace circa {

struct CubePlan {
  CubePlan(const BoundQuery& query, const SummarySource& source, const Compiler& compiler);

  // Whether it is expected to leave half of each limit, which a sample needs should it fail.
  bool Fits(const Budget& budget, const Request& request) const;

  std::string obstacle;  // if it is empty, the others are set
  std::optional<CubeQuery> rewritten;
  ProcedurePtr procedure;  // of the cells; exact unless a limit on time or energy prevents that
};

// The ways to answer a query of tables with synopses. Each is compiled when a run first needs it.
// Thread-safe.
class SummaryPlan {
 public:
  // Of the chance of failure, for the random bounds of synopses. What answers if they are too wide
  // has the rest, since the caller gets one answer or the other.
  static constexpr double kRiskShare = 0.5;

  SummaryPlan(BoundQuery query, Compiler compiler);

  const BoundQuery& query() const { return query_; }
  const std::vector<SummarySource>& sources() const { return sources_; }
  const CubePlan& cube(size_t source) const {
    return cubes_[source].Get(query_, sources_[source], compiler_);
  }
  const EstimatePlan& estimates() const { return estimates_.Get(query_, sources_); }
  // As without synopses.
  const Procedure& plain(bool shares_risk) const {
    return *plain_[shares_risk ? 1 : 0].Get(query_, compiler_, shares_risk).procedure;
  }

  // The smallest of the allowed cubes that can answer.
  std::optional<size_t> BestCube(const std::vector<bool>& allowed) const;

 private:
  struct Plain {
    Plain(BoundQuery query, const Compiler& compiler, bool shares_risk);
    ProcedurePtr procedure;
  };

  BoundQuery query_;
  Compiler compiler_;
  std::vector<SummarySource> sources_;
  std::vector<Lazy<CubePlan>> cubes_;  // by source
  Lazy<EstimatePlan> estimates_;
  std::array<Lazy<Plain>, 2> plain_;
};

}  // namespace circa
