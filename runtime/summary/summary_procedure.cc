#include "runtime/summary/summary_procedure.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/summary/summary_plan.h"

namespace circa {
namespace {

// Half the width of an answer's widest interval, as a share of its value.
double WidestError(const BoundQuery& query, const Answer& answer) {
  const std::vector<ResultColumn> columns = ColumnsOf(query, true);
  double widest = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].role != ColumnRole::kLower || !HasBounds(columns[i].type)) continue;
    const Vector& lower = answer.columns[answer.places[i]];
    const Vector& upper = answer.columns[answer.places[i + 1]];
    for (size_t row = 0; row < answer.rows; ++row) {
      if (lower.IsNull(row) || upper.IsNull(row)) continue;
      const Bounds limits{StoredAt(lower, row), StoredAt(upper, row)};
      if (!limits.finite()) return kInfinity;
      if (limits.hi > limits.lo)
        widest = std::max(widest, (limits.hi - limits.lo) / std::abs(limits.hi + limits.lo));
    }
  }
  return widest;
}

class SummaryExecution : public Execution {
 public:
  SummaryExecution(const SummaryPlan& plan, const Request& request)
      : plan_(plan),
        query_(plan.query()),
        request_(request),
        is_forced_(request.forced.starts_with(kSynopsisPlan)),
        allowed_(is_forced_ ? SourcesNamed(plan.sources(), request.forced)
                            : std::vector(plan.sources().size(), request.forced.empty())),
        cube_(plan.BestCube(allowed_)) {
    if (cube_ && !is_forced_ && !plan.cube(*cube_).Fits(query_.budget, request)) {
      costly_cube_ = std::exchange(cube_, std::nullopt);
    }
    if (cube_) {
      other_ = plan.cube(*cube_).procedure->Start(
          {{.explains = request.settings.explains}, "", request.meter, request.machine, ignore_});
      return;
    }
    if (ObstacleToEstimates().empty()) {
      estimate_ = plan.estimates().Run(
          allowed_, (1 - query_.budget.confidence) * (is_forced_ ? 1 : SummaryPlan::kRiskShare));
    }
    if (is_forced_ && !estimate_.answer) {
      throw Error(fmt::format(
          "cannot force the plan \"{}\": {}", request.forced,
          VerdictOn(std::ranges::find(allowed_, true) - allowed_.begin(), false).reason));
    }
    if (!is_forced_ && !estimate_.meets_budget) StartPlain();
  }

  Answer Next() override {
    if (other_ == nullptr) return Estimated({.planning_seconds = request_.meter.Elapsed()});
    Answer answer = other_->Next();
    if (cube_) {
      if (answer.info.guarantee == Guarantee::kExact) return FromCube(answer);
      cube_.reset();  // its cells are too many for a limit
      StartPlain();
      answer = other_->Next();
    }
    QueryInfo& info = answer.info;
    if (info.guarantee > Guarantee::kDeterministic) info.confidence = query_.budget.confidence;
    const bool is_cut_short =
        info.is_final && !info.stopped_by.empty() && info.guarantee != Guarantee::kExact;
    return is_cut_short && Beats(WidestError(query_, answer), info.all_groups, info.rows_read > 0)
               ? Estimated(std::move(info))
               : std::move(answer);
  }

  std::vector<PlanVerdict> Survey() override {
    if (query_.relations.size() > 1 && !is_forced_ && !request_.forced.empty())
      return other_->Survey();
    std::vector<PlanVerdict> verdicts;
    bool wins = cube_ || other_ == nullptr;
    if (!wins) {
      verdicts = other_->Survey();
      const auto chosen = std::ranges::find(verdicts, true, &PlanVerdict::is_chosen);
      wins = query_.budget.is_limited() && chosen != verdicts.end() &&
             !chosen->forecast.meets_target &&
             Beats(chosen->forecast.error, query_.keys.empty(), chosen->forecast.rows > 0);
    } else if (query_.relations.size() == 1) {  // compiling a join builds its indexes
      verdicts = plan_.plain(false).Start(Unforced())->Survey();
    }
    for (PlanVerdict& verdict : verdicts) {
      if (wins && std::exchange(verdict.is_chosen, false))
        verdict.reason = "it is the best plan without a synopsis";
    }
    for (size_t i = 0; i < allowed_.size(); ++i) verdicts.push_back(VerdictOn(i, wins));
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override {
    std::vector<PlanStep> steps = other_ != nullptr ? other_->Steps() : std::vector<PlanStep>();
    for (PlanStep& step : steps) {
      if (!cube_) continue;
      step.plan = plan_.sources()[*cube_].plan_name();
      step.record.rows = 0;
    }
    return steps;
  }

 private:
  Request Unforced() const {
    Request request = request_;
    request.forced = {};
    request.settings.is_forced = false;
    return request;
  }

  void StartPlain() {
    other_ = plan_.plain(estimate_.takes_risk).Start(is_forced_ ? Unforced() : request_);
  }

  std::string_view ObstacleToEstimates() const {
    const Budget& budget = query_.budget;
    if (!request_.forced.empty() && !is_forced_) return "another plan is forced";
    if (!request_.settings.with_intervals || !(is_forced_ || budget.error || budget.is_limited()))
      return "the answer has to be exact";
    if (!is_forced_ && budget.method != Method::kDefault) return "METHOD asks for a sample";
    return Judge::CanJudge(query_) ? "" : "bounds cannot settle these outputs or this order";
  }

  // Whether the estimate is better than an answer with that error.
  bool Beats(double error, bool has_all_groups, bool has_read_rows) const {
    if (!estimate_.answer) return false;
    if (!estimate_.answer->info.all_groups) return !has_all_groups && !has_read_rows;
    return !has_all_groups || estimate_.error <= error;
  }

  // `info` has what the run has spent.
  Answer Estimated(QueryInfo info) {
    Answer answer = std::move(*estimate_.answer);
    info.guarantee = answer.info.guarantee;
    info.confidence = info.guarantee > Guarantee::kDeterministic ? query_.budget.confidence : 1;
    info.budget_met = estimate_.meets_budget || !query_.budget.error;
    info.all_groups = answer.info.all_groups;
    info.unlisted_group_rows = answer.info.unlisted_group_rows;
    info.plan = PlanNameOf(plan_.sources(), estimate_.used);
    for (const Relation& relation : query_.relations)
      info.rows_total = std::max(info.rows_total, relation.table->rows);
    answer.info = std::move(info);
    return answer;
  }

  Answer FromCube(const Answer& totals) const {
    Answer answer;
    request_.machine.workers.Run(1, [&] {
      answer = plan_.cube(*cube_).rewritten->Finish(totals, request_.settings.with_intervals);
    });
    answer.info = totals.info;
    answer.info.plan = plan_.sources()[*cube_].plan_name();
    answer.info.rows_read = 0;
    answer.info.rows_total = query_.relations[0].table->rows;
    return answer;
  }

  // `wins` says whether the answer comes from synopses.
  PlanVerdict VerdictOn(size_t index, bool wins) const {
    const SummarySource& source = plan_.sources()[index];
    PlanVerdict verdict{source.plan_name(), {"it does not serve the query"}};
    if (!allowed_[index]) {
      verdict.reason = "another plan is forced";
    } else if (index == cube_) {
      const std::vector<PlanVerdict> inner = other_->Survey();
      const PlanVerdict& chosen = *std::ranges::find(inner, true, &PlanVerdict::is_chosen);
      verdict.forecast = chosen.forecast;
      verdict.guarantee = chosen.guarantee;
      verdict.forecast.rows = 0;
      verdict.is_chosen = true;
      verdict.reason =
          fmt::format("its {} cells give the exact answer", plan_.cube(index).rewritten->cells());
    } else if (index == costly_cube_) {
      verdict.reason = "its cells would take too much of the limit";
    } else if (source.is_cube()) {
      const std::string& obstacle = plan_.cube(index).obstacle;
      verdict.reason = obstacle.empty() ? "another cube has no more cells" : obstacle;
    } else if (cube_ || !ObstacleToEstimates().empty()) {
      verdict.reason = cube_ ? "a cube is exact" : ObstacleToEstimates();
    } else if (!estimate_.answer || !estimate_.used[index]) {
      verdict.reason = plan_.estimates().WhyUnused(index, estimate_);
    } else {
      verdict.forecast = {.error = estimate_.error, .meets_target = estimate_.meets_budget};
      verdict.guarantee = estimate_.answer->info.guarantee;
      verdict.is_chosen = wins;
      verdict.reason = estimate_.meets_budget ? "its bounds meet the budget"
                       : !wins                ? (estimate_.answer->info.all_groups
                                                     ? "its bounds are too wide"
                                                     : "its bounds do not prove the result's rows")
                       : is_forced_           ? "it is forced"
                                              : "no plan that fits the budget is more accurate";
    }
    return verdict;
  }

  const SummaryPlan& plan_;
  const BoundQuery& query_;
  Request request_;
  bool is_forced_;
  std::vector<bool> allowed_;  // by source
  std::optional<size_t> cube_;
  std::optional<size_t> costly_cube_;
  SummaryEstimate estimate_;
  // Timings of so few cells say nothing about the machine.
  std::function<void(const Timing&)> ignore_ = [](const Timing& /*timing*/) {};
  std::unique_ptr<Execution> other_;  // of the cube, or without synopses; null if they answer
};

struct SummaryProcedure : Procedure, SummaryPlan {
  using SummaryPlan::SummaryPlan;
  std::unique_ptr<Execution> Start(const Request& request) const override {
    return std::make_unique<SummaryExecution>(*this, request);
  }
};

}  // namespace

bool HasSynopses(const BoundQuery& query) {
  return query.is_aggregation && std::ranges::any_of(query.relations, [](const Relation& relation) {
           return !relation.table->synopses.empty();
         });
}

ProcedurePtr CompileWithSynopses(BoundQuery query, const Compiler& compiler) {
  return std::make_shared<SummaryProcedure>(std::move(query), compiler);
}

const Procedure& WithoutSynopses(const Procedure& procedure) {
  const auto* summarised = dynamic_cast<const SummaryProcedure*>(&procedure);
  return summarised != nullptr ? summarised->plain(false) : procedure;
}

const Procedure& ScanBehindSynopses(const Procedure& procedure) {
  const auto* summarised = dynamic_cast<const SummaryProcedure*>(&procedure);
  const auto cube = summarised != nullptr
                        ? summarised->BestCube(std::vector(summarised->sources().size(), true))
                        : std::nullopt;
  return cube ? *summarised->cube(*cube).procedure : WithoutSynopses(procedure);
}

}  // namespace circa
