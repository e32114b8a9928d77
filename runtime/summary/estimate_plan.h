#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/answer.h"
#include "runtime/estimate/judge.h"
#include "runtime/summary/probe.h"
#include "runtime/summary/summary_source.h"

namespace circa {

struct SummaryEstimate {
  // With intervals. Of its info, only the guarantee and what concerns the groups are set.
  std::optional<Answer> answer;
  bool meets_budget = false;
  double error = kInfinity;  // as Judge::WidestError
  bool takes_risk = false;   // whether it has looked at bounds that may fail
  std::vector<bool> used;    // by source
};

// What the synopses other than cubes can say of an aggregation. It refers to both arguments.
class EstimatePlan {
 public:
  EstimatePlan(const BoundQuery& query, std::span<const SummarySource> sources);

  // From the allowed sources, and the zone maps. All of its bounds together fail with a chance of
  // at most `risk`. It has no answer if some aggregate has no bounds.
  SummaryEstimate Run(const std::vector<bool>& allowed, double risk) const;

  std::string WhyUnused(size_t source, const SummaryEstimate& estimate) const;

 private:
  // The ways to one aggregate.
  struct Ways {
    std::unique_ptr<const AggregatePlan> by_zone_maps;  // if they give it exactly
    std::vector<Probe> probes;
  };
  struct Reading {
    const Probe* probe = nullptr;  // null for the zone maps
    Finding finding;
  };

  bool Serves(size_t source) const;
  SummaryEstimate Judged(std::span<const Reading> readings,
                         const std::vector<Vector>& values) const;

  const BoundQuery& query_;
  std::span<const SummarySource> sources_;
  std::vector<BoundQuery> parts_;  // by aggregate: the query of just that one
  std::vector<Ways> ways_;         // by aggregate, if there are no keys
};

}  // namespace circa
