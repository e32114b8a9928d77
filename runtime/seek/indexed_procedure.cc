#include "runtime/seek/indexed_procedure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/lazy.h"
#include "circa/error.h"
#include "runtime/route/path.h"
#include "runtime/seek/rare_groups.h"
#include "runtime/seek/seek_attempt.h"

namespace circa {
namespace {

class IndexedProcedure : public Procedure {
 public:
  IndexedProcedure(BoundQuery query, Compiler compiler)
      : seek_(std::move(query), std::move(compiler)) {}

  std::unique_ptr<Execution> Start(const Request& request) const override;

  const SeekQuery& seek() const { return seek_; }
  // A run that seeks compiles neither of these.
  const RarePlan& rare(bool is_forced) const {
    return rare_[is_forced ? 1 : 0].Get(seek_.query, seek_.plan, seek_.compiler, is_forced);
  }
  const Procedure& plain() const { return *plain_.Get(seek_).procedure; }

 private:
  struct Plain {
    explicit Plain(const SeekQuery& seek) : procedure(seek.compiler.Compile(seek.query)) {}
    ProcedurePtr procedure;
  };

  SeekQuery seek_;
  std::array<Lazy<RarePlan>, 2> rare_;
  Lazy<Plain> plain_;
};

PlanVerdict Refusal(std::string_view plan, std::string_view reason) {
  return {std::string(plan), {"it cannot serve the query"}, false, std::string(reason)};
}

class IndexedExecution : public Execution {
 public:
  IndexedExecution(const IndexedProcedure& procedure, const Request& request)
      : procedure_(procedure), request_(request) {
    const SeekQuery& seek = procedure.seek();
    if (!seek.plan.accesses.empty()) {
      if (attempt_.emplace(seek, request_).is_chosen()) return;
      request.meter.Spend(attempt_->record().modelled.joules);
    } else if (request.forced == kSeekPlan) {
      Refuse("the query is " + seek.plan.obstacle);
    }
    if (request.forced.empty() || request.forced == kRarePlan) {
      const RarePlan& rare = procedure.rare(!request.forced.empty());
      rare_obstacle_ = rare.procedure != nullptr ? "" : rare.obstacle;
      if (rare.procedure != nullptr) {
        other_ = rare.procedure->Start(request);
        return;
      }
      if (!request.forced.empty()) Refuse(rare.obstacle);
    }
    // A forced seek that does not fit the limits leaves what any such plan does.
    other_ = procedure.plain().Start(
        Forcing(request.forced == kSeekPlan ? PathKinds()[kLastResort].name : request.forced));
  }

  Answer Next() override {
    if (other_ == nullptr) return attempt_->Finish();
    Answer answer = other_->Next();
    if (attempt_) answer.info.bytes_read += attempt_->record().scanned.bytes;
    return answer;
  }

  std::vector<PlanVerdict> Survey() override {
    const bool is_join = procedure_.seek().query.relations.size() > 1;
    const bool is_plain = other_ != nullptr && !rare_obstacle_.empty();
    std::vector<PlanVerdict> verdicts;
    if (is_plain) {
      verdicts = other_->Survey();
    } else if (!is_join) {  // compiling a join builds what the seek is there to spare
      verdicts = procedure_.plain().Start(Forcing(""))->Survey();
      for (PlanVerdict& verdict : verdicts) {
        if (std::exchange(verdict.is_chosen, false))
          verdict.reason = "it is the best plan without an index";
      }
    }
    verdicts.push_back(attempt_ ? attempt_->Verdict()
                                : Refusal(kSeekPlan, procedure_.seek().plan.obstacle));
    if (is_join) return verdicts;
    verdicts.push_back(other_ == nullptr ? Refusal(kRarePlan, "the index seek comes first")
                       : is_plain        ? Refusal(kRarePlan, rare_obstacle_)
                                         : other_->Survey()[0]);
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override {
    std::vector<PlanStep> steps = other_ != nullptr ? other_->Steps() : std::vector<PlanStep>();
    if (attempt_) steps.push_back({std::string(kSeekPlan), attempt_->record()});
    return steps;
  }

 private:
  Request Forcing(std::string_view plan) const {
    Request request = request_;
    request.forced = plan;
    request.settings.is_forced = !plan.empty();
    return request;
  }

  [[noreturn]] void Refuse(std::string_view reason) const {
    throw Error(fmt::format("cannot force the plan \"{}\": {}", request_.forced, reason));
  }

  const IndexedProcedure& procedure_;
  Request request_;
  std::optional<SeekAttempt> attempt_;
  std::unique_ptr<Execution> other_;  // null if it seeks
  std::string_view rare_obstacle_ = "another plan is forced";
};

std::unique_ptr<Execution> IndexedProcedure::Start(const Request& request) const {
  return std::make_unique<IndexedExecution>(*this, request);
}

}  // namespace

bool HasIndexes(const BoundQuery& query) {
  return std::ranges::any_of(
      query.relations, [](const Relation& relation) { return !relation.table->indexes.empty(); });
}

ProcedurePtr CompileWithIndexes(BoundQuery query, const Compiler& compiler) {
  Compiler rest = compiler;
  rest.uses_indexes = false;
  return std::make_shared<IndexedProcedure>(std::move(query), std::move(rest));
}

bool Seeks(const Procedure& procedure, const Request& request) {
  const auto* indexed = dynamic_cast<const IndexedProcedure*>(&procedure);
  return indexed != nullptr && !indexed->seek().plan.accesses.empty() &&
         SeekAttempt(indexed->seek(), request).is_chosen();
}

const Procedure& WithoutIndexes(const Procedure& procedure) {
  const auto* indexed = dynamic_cast<const IndexedProcedure*>(&procedure);
  return indexed != nullptr ? indexed->plain() : procedure;
}

}  // namespace circa
