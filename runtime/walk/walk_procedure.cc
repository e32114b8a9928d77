#include "runtime/walk/walk_procedure.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "runtime/join/join_procedure.h"
#include "runtime/procedure/parts.h"
#include "runtime/walk/walk_run.h"

namespace circa {
namespace {

WalkChoice Choose(const WalkedJoin& join, bool is_forced, const Compiler& compiler) {
  std::optional<WalkChoice> choice;
  compiler.workers->Run(compiler.workers->count(), [&] {
    choice.emplace(join.query, join.order, is_forced, *compiler.cache);
  });
  return *choice;
}

class WalkExecution : public Execution {
 public:
  WalkExecution(const WalkedJoin& join, const WalkChoice& choice, const Compiler& compiler,
                const Request& request)
      : join_(join),
        compiler_(compiler),
        request_(request),
        choice_(is_forced() && !choice.plan ? Choose(join, true, compiler) : choice),
        parts_(request) {
    if (!request.forced.empty() && !is_forced()) choice_.obstacle = "another plan is forced";
    if (choice_.obstacle.empty()) run_.emplace(join, choice_, request);
  }

  Answer Next() override {
    if (auto answer = run_ && !has_given_way_ ? run_->Next() : std::nullopt)
      return std::move(*answer);
    if (!has_given_way_) GiveWay();
    Answer answer = parts_.Next();
    if (run_) run_->Account(answer.info);
    return answer;
  }

  std::vector<PlanVerdict> Survey() override {
    const PlanVerdict own = run_ ? run_->Survey()
                                 : PlanVerdict{std::string(kWalkPlanName),
                                               {choice_.obstacle},
                                               false,
                                               std::string(choice_.obstacle)};
    if (own.is_chosen) {
      const bool is_rival = !join_.query.budget.is_limited();
      return {own,
              {"exact scan", run_->ExactForecast(), false,
               is_forced() ? "another plan is forced"
               : is_rival  ? "it takes more time"
                           : "it takes more time, or exceeds the limit"}};
    }
    GiveWay();
    std::vector<PlanVerdict> verdicts = parts_.Survey();
    verdicts.push_back(own);
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override {
    std::vector<PlanStep> steps = parts_.Steps();
    if (run_) steps.insert(steps.begin(), run_->steps().begin(), run_->steps().end());
    return steps;
  }

 private:
  bool is_forced() const { return request_.forced == kWalkPlanName; }

  // Starts the exact join, with what the walks have left of the limits.
  void GiveWay() {
    if (is_forced()) {
      throw Error(fmt::format("cannot force the plan \"{}\": {}", kWalkPlanName,
                              run_ ? run_->obstacle() : choice_.obstacle));
    }
    BoundQuery query = join_.query;
    Budget& budget = query.budget;
    budget = parts_.Left(budget, query.relations[join_.order.root].table->rows);
    QueryInfo spent;
    if (run_) run_->Account(spent);
    if (budget.rows) *budget.rows -= std::min(*budget.rows, spent.rows_read);
    if (budget.joules) budget.joules = std::max(*budget.joules - spent.joules, 0.0);
    parts_.Open(CompilePairs(std::move(query), join_.order, compiler_), request_.settings);
    has_given_way_ = true;
  }

  const WalkedJoin& join_;
  const Compiler& compiler_;
  Request request_;
  WalkChoice choice_;
  std::optional<WalkRun> run_;
  Parts parts_;
  bool has_given_way_ = false;
};

class WalkProcedure : public Procedure {
 public:
  WalkProcedure(BoundQuery query, JoinOrder order, const Compiler& compiler)
      : join_{std::move(query), std::move(order)},
        compiler_(compiler),
        choice_(Choose(join_, false, compiler)) {}

  std::unique_ptr<Execution> Start(const Request& request) const override {
    return std::make_unique<WalkExecution>(join_, choice_, compiler_, request);
  }

 private:
  WalkedJoin join_;
  Compiler compiler_;
  WalkChoice choice_;
};

}  // namespace

ProcedurePtr CompileWalks(BoundQuery query, JoinOrder order, const Compiler& compiler) {
  return std::make_shared<WalkProcedure>(std::move(query), std::move(order), compiler);
}

}  // namespace circa
