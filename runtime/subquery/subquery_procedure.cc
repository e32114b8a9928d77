#include "runtime/subquery/subquery_procedure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "circa/error.h"
#include "runtime/procedure/parts.h"
#include "runtime/route/path.h"
#include "runtime/subquery/inner_runs.h"
#include "runtime/subquery/subquery_plan.h"
#include "runtime/subquery/substitution.h"
#include "runtime/walk/walk_run.h"

namespace circa::subquery {
namespace {

// An attempt samples the subqueries to a share of the query's error, and has a share of its risk.
struct Attempt {
  double error;
  double risk;
};
constexpr std::array<Attempt, 3> kAttempts = {{{1.0 / 4, 0.4}, {1.0 / 16, 0.05}, {1.0 / 64, 0.05}}};
// Of the risk, for the last step, whether it gets values or, under a limit, only intervals.
constexpr double kLastRisk = 0.25;
// Attempts may fail, so together they cost at most this share of the exact answer.
constexpr double kMostWaste = 0.15;
// The relative error that they aim at if the budget names none.
constexpr double kSomeError = 0.05;
// What is left of a limit on rows may follow from a sample, so it is rounded down to so many steps.
constexpr uint64_t kRowSteps = 8;

struct Prices {
  double chosen = kInfinity;  // of the plan that is expected to meet the budget
  double exact = 0;
};

class SubqueryExecution : public Execution {
 public:
  SubqueryExecution(const SubqueryPlan& plan, const Request& request)
      : plan_(plan),
        budget_(plan.query().budget),
        request_(request),
        parts_(request),
        inner_(plan, parts_, request.settings.seed) {}

  Answer Next() override {
    if (!outer_.procedure) {
      if (std::optional<Answer> answer = Approach()) return std::move(*answer);
    }
    return outer_.envelope != nullptr ? Conclude() : LaidOut(parts_.Next(), *outer_.query);
  }

  // The plans of the query depend on the values, so it does run the subqueries.
  std::vector<PlanVerdict> Survey() override {
    is_survey_ = true;
    inner_.KeepVerdicts();
    Approach();
    std::vector<PlanVerdict> verdicts = inner_.Verdicts();
    std::ranges::move(parts_.Survey(), std::back_inserter(verdicts));
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override { return parts_.Steps(); }

 private:
  RunSettings AttemptSettings() const {
    return {.seed = request_.settings.seed, .with_intervals = true};
  }

  // Gives the answer of an attempt, or opens the last step.
  std::optional<Answer> Approach() {
    if (!std::exchange(has_started_, true)) Begin();
    while (attempt_ < kAttempts.size() && !inner_.AllKnown()) {
      std::optional<Answer> answer = Try(kAttempts[attempt_++]);
      if (outer_.procedure) return std::nullopt;
      if (!budget_.error) attempt_ = kAttempts.size();
      if (!answer) continue;
      answer->info.is_final = answer->info.budget_met = budget_.error && answer->info.budget_met;
      if (answer->info.is_final || request_.settings.streams) return answer;
    }
    findings_ = inner_.Find({.risk = kLastRisk / 2});
    if (inner_.AllKnown()) {
      outer_ = plan_.Outer(inner_.values(), OuterBudget(is_at_risk_ ? kLastRisk : 1, 1));
      parts_.Open(outer_.procedure, request_.settings);
    } else {
      Budget budget = OuterBudget(kLastRisk / 2 * findings_.share, 1);
      // The rest is for carrying the bounds into the result.
      if (budget.seconds) *budget.seconds *= 0.9;
      OpenEnvelope(plan_.Enveloped(inner_.values(), findings_.ranges, budget), request_.settings);
    }
    return std::nullopt;
  }

  // Works out the subqueries that have to be exact, or that a sample would not speed up.
  void Begin() {
    const bool allows_samples =
        (budget_.error || (request_.settings.streams && !budget_.is_limited())) &&
        budget_.confidence < 1 && budget_.method == Method::kDefault &&
        !request_.settings.is_forced;
    for (size_t i = 0; i < plan_.count(); ++i) {
      if (!(budget_.is_limited() ? plan_.may_estimate(i) : allows_samples && plan_.may_gain(i)))
        inner_.FindExactly(i);
    }
    bool may_gain = false;
    for (size_t i = 0; i < plan_.count(); ++i)
      may_gain |= inner_.values()[i] == nullptr && plan_.may_gain(i);
    if (!allows_samples || !may_gain || !plan_.Converges(inner_.values()))
      attempt_ = kAttempts.size();
    is_at_risk_ = !inner_.AllKnown() && (attempt_ == 0 || budget_.is_limited());
  }

  Budget OuterBudget(double risk, double share) const {
    Budget budget = plan_.Left(parts_, share);
    if (budget.rows && inner_.has_sampled()) {
      const uint64_t step = std::max<uint64_t>(*plan_.Left(Parts(request_), 1).rows / kRowSteps, 1);
      budget.rows = *budget.rows / step * step;
    }
    if (budget.rows && is_at_risk_) risk /= 2 * kRowSteps + 1;
    budget.confidence = ConfidenceFor(budget, risk);
    return budget;
  }

  Prices PricesOf(const ProcedurePtr& procedure) {
    if (AggregationOf(*procedure) == nullptr) return {};
    parts_.Open(procedure, AttemptSettings(), "trial");
    const std::vector<PlanVerdict> verdicts = parts_.Survey();
    const Forecast& chosen = std::ranges::find_if(verdicts, &PlanVerdict::is_chosen)->forecast;
    return {chosen.meets_target && !chosen.is_tentative ? chosen.price : kInfinity,
            verdicts[kExactPath].forecast.price};
  }

  // Of random walks on a join. They are forced, since a survey would else make the join's pairs.
  Prices WalkPricesOf(const ProcedurePtr& procedure) const {
    Request forced = request_;
    forced.forced = kWalkPlanName;
    RunSettings settings = AttemptSettings();
    settings.is_forced = true;
    Parts trial(forced);
    try {
      trial.Open(procedure, settings);
      const std::vector<PlanVerdict> verdicts = trial.Survey();
      if (verdicts.front().plan != kWalkPlanName) return {};
      return {FixedSeconds(verdicts.front().forecast.work),
              FixedSeconds(verdicts.back().forecast.work)};
    } catch (const Error&) {
      return {};  // walks cannot estimate it
    }
  }

  // Nothing if it is not expected to pay.
  std::optional<Answer> Try(const Attempt& attempt) {
    constexpr double kShareOfLimits = 0.5;
    const ErrorBudget wanted = budget_.error.value_or(ErrorBudget{.relative = kSomeError});
    const double relative = std::max(wanted.relative, wanted.of_max);
    const Allotment allotment = {
        ErrorBudget{.relative = (relative > 0 ? relative : kSomeError) * attempt.error},
        attempt.risk / 2, kShareOfLimits};
    double saving = 0;
    bool walks = false;
    for (size_t i = 0; i < plan_.count(); ++i) {
      if (inner_.values()[i] != nullptr) continue;
      const ProcedurePtr inner = inner_.ProcedureFor(i, allotment);
      const bool is_join = AggregationOf(*inner) == nullptr && plan_.may_gain(i);
      const Prices prices = is_join ? WalkPricesOf(inner) : PricesOf(inner);
      walks = walks || is_join;
      spent_ += prices.chosen;
      saving += prices.exact;
    }
    if (!(spent_ <= kMostWaste * saving)) {
      attempt_ = kAttempts.size();
      return std::nullopt;
    }
    findings_ = inner_.Find(allotment);
    if (inner_.AllKnown()) return std::nullopt;

    Budget budget = OuterBudget(allotment.risk * findings_.share, kShareOfLimits);
    budget.error = wanted;
    budget.interval.reset();
    SubqueryPlan::Part part = plan_.Enveloped(inner_.values(), findings_.ranges, budget);
    Prices prices = PricesOf(part.procedure);
    // An envelope without a price is still worth a try against all the pairs of a join.
    if (walks && AggregationOf(*part.procedure) == nullptr) prices.chosen = 0;
    // The envelope has about twice the aggregates of the query.
    if (prices.chosen > saving / 2 ||
        spent_ + prices.chosen > kMostWaste * (saving + prices.exact / 2))
      return std::nullopt;
    spent_ += prices.chosen;
    if (is_survey_) {
      OpenEnvelope(std::move(part), request_.settings);
      return std::nullopt;
    }
    return Carry(parts_.Finish(part.procedure, AttemptSettings()), part);
  }

  void OpenEnvelope(SubqueryPlan::Part part, RunSettings settings) {
    outer_ = std::move(part);
    settings.with_intervals = true;
    parts_.Open(outer_.procedure, settings);
  }

  // Nothing if an expression fails on an estimate.
  std::optional<Answer> Carry(const Answer& scanned, const SubqueryPlan::Part& part) {
    try {
      Answer answer = LaidOut(part.envelope->Result(scanned, findings_.estimates), *part.query);
      QueryInfo& info = answer.info;
      info.guarantee = std::max(info.guarantee, findings_.guarantee);
      info.confidence = info.guarantee > Guarantee::kDeterministic ? budget_.confidence : 1;
      return answer;
    } catch (const Error& error) {
      failure_ = error.what();
      return std::nullopt;
    }
  }

  // A limit has left some subquery in doubt.
  Answer Conclude() {
    while (true) {
      const Answer scanned = parts_.Next();
      if (std::optional<Answer> answer = Carry(scanned, outer_)) {
        QueryInfo& info = answer->info;
        info.budget_met = info.is_final && (budget_.error ? info.budget_met : info.rows_read > 0);
        if (budget_.error && info.budget_met) {
          info.stopped_by.clear();
        } else if (info.is_final && info.stopped_by.empty()) {
          info.stopped_by = findings_.stopped_by;
        }
        return std::move(*answer);
      }
      if (scanned.info.is_final) {
        throw Error(
            fmt::format("the budget leaves only estimates, on which the query fails: {}. "
                        "Allow more, or guard the expression",
                        failure_));
      }
    }
  }

  // A value of NULL can fold an aggregate out of an output, which must keep its limits all the
  // same.
  Answer LaidOut(Answer answer, const BoundQuery& ran) const {
    if (answer.info.guarantee > Guarantee::kDeterministic)
      answer.info.confidence = budget_.confidence;
    if (request_.settings.with_intervals) LayOutAs(plan_.query(), ran, answer);
    return answer;
  }

  const SubqueryPlan& plan_;
  const Budget& budget_;
  Request request_;
  Parts parts_;
  InnerRuns inner_;
  Findings findings_;
  SubqueryPlan::Part outer_;  // once the last step is open
  size_t attempt_ = 0;
  double spent_ = 0;  // the price of the attempts
  bool has_started_ = false;
  bool is_at_risk_ =
      false;  // whether the last step may not be the only one to sample, for any seed
  bool is_survey_ = false;
  std::string failure_;
};

class SubqueryProcedure : public Procedure {
 public:
  SubqueryProcedure(BoundQuery query, const Compiler& compiler)
      : plan_(std::move(query), compiler) {}

  std::unique_ptr<Execution> Start(const Request& request) const override {
    return std::make_unique<SubqueryExecution>(plan_, request);
  }

 private:
  SubqueryPlan plan_;
};

}  // namespace
}  // namespace circa::subquery

namespace circa {

ProcedurePtr CompileWithSubqueries(BoundQuery query, const Compiler& compiler) {
  return std::make_shared<subquery::SubqueryProcedure>(std::move(query), compiler);
}

}  // namespace circa
