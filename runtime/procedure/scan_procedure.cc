#include "runtime/procedure/scan_procedure.h"

#include <algorithm>

#include "runtime/join/derived_cache.h"
#include "runtime/route/router.h"

namespace circa {
namespace {

class ScanExecution : public Execution {
 public:
  ScanExecution(const QueryPlan& plan, uint64_t synopsis_bytes, const Request& request)
      : request_(request),
        synopsis_bytes_(synopsis_bytes),
        // The time of filling a synopsis says nothing of the machine's speeds.
        teaches_(Run::UsesClock(plan.query().budget, request.settings.streams) &&
                 plan.table().base == nullptr),
        router_(plan, request.settings, request.forced, request.meter, request.machine) {}

  Answer Next() override {
    Answer answer = router_.Next();
    answer.info.planning_seconds = router_.planned_at();
    answer.info.synopsis_bytes = synopsis_bytes_;
    if (!answer.info.is_final || !teaches_) return answer;
    for (const StepRecord& step : router_.steps()) {
      // A statement that the model fits badly must not bend it further with each run.
      if (step.is_round() && !step.is_small && !step.is_familiar) request_.learn(step.timing);
    }
    return answer;
  }

  std::vector<PlanVerdict> Survey() override {
    std::vector<PlanVerdict> verdicts;
    for (Router::Verdict& verdict : router_.Survey()) {
      verdicts.push_back({router_.NameOf(verdicts.size()), verdict.forecast, verdict.is_chosen,
                          std::move(verdict.reason), verdict.guarantee});
    }
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override {
    std::vector<PlanStep> steps;
    for (const StepRecord& step : router_.steps())
      steps.push_back({router_.NameOf(step.plan), step});
    return steps;
  }

 private:
  Request request_;
  uint64_t synopsis_bytes_;
  bool teaches_;
  Router router_;
};

QueryPlan PlanFor(BoundQuery query, const Compiler& compiler) {
  std::shared_ptr<const Replica> own;
  for (const auto& replica : compiler.replicas) {
    if (&replica->table() == query.relations[0].table.get()) own = replica;
  }
  return QueryPlan(std::move(query), std::move(own));
}

}  // namespace

ScanProcedure::ScanProcedure(BoundQuery query, const Compiler& compiler,
                             std::optional<uint64_t> synopsis_bytes)
    : plan_(PlanFor(std::move(query), compiler)),
      synopsis_bytes_(synopsis_bytes),
      memory_limit_(compiler.cache->limit()) {}

std::unique_ptr<Execution> ScanProcedure::Start(const Request& request) const {
  const uint64_t held = synopsis_bytes_.value_or(0);
  request.meter.CapMemory(memory_limit_ - std::min(memory_limit_, held), memory_limit_);
  return std::make_unique<ScanExecution>(plan_, held, request);
}

}  // namespace circa
