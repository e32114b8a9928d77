#include "runtime/report/report_procedure.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "runtime/procedure/parts.h"
#include "runtime/procedure/shares.h"
#include "runtime/report/estimated_report.h"
#include "runtime/report/scan_query.h"

namespace circa::reports {
namespace {

struct ReportProcedure : Procedure {
  ReportProcedure(const BoundQuery& query, Compiler outer)
      : keys(ChooseScans(query)), plan(query, keys), compiler(std::move(outer)) {
    if (const std::vector<KeyList> more = AddCoarseScans(query, keys); more.size() > keys.size()) {
      coarse.emplace(query, more);
      // The answers of both plans' scans have the same columns.
      coarse->aggregates = plan.aggregates;
      coarse->ingredients = plan.ingredients;
    }
    for (size_t scan = 0; scan < plan.scans; ++scan) {
      Checkpoint();
      queries.push_back(ScanQuery(plan, scan, share() / static_cast<double>(plan.scans)));
      scans.push_back(compiler.Compile(queries.back()));
    }
  }

  // Of the limits and the risk, for the scans of `plan`. Those that `coarse` adds get as much.
  double share() const { return coarse ? 0.5 : 1; }

  std::unique_ptr<Execution> Start(const Request& request) const override;

  std::vector<KeyList> keys;  // by scan
  ReportPlan plan;
  std::optional<ReportPlan> coarse;  // takes over if a limit cuts those scans short
  Compiler compiler;
  std::vector<BoundQuery> queries;  // by scan
  std::vector<ProcedurePtr> scans;
};

class ReportExecution : public Execution {
 public:
  ReportExecution(const ReportProcedure& procedure, const Request& request)
      : procedure_(procedure), plan_(procedure.plan), request_(request), parts_(request) {}

  Answer Next() override {
    // Only the last scan streams, since a report needs the groups of all.
    if (!std::exchange(has_started_, true)) {
      for (size_t scan = 0; scan + 1 < plan_.scans; ++scan)
        earlier_.push_back(parts_.Finish(InTime(scan), request_.settings, Label(scan)));
      parts_.Open(InTime(plan_.scans - 1), request_.settings, Label(plan_.scans - 1));
    }
    while (true) {
      Answer last = parts_.Next();
      const bool is_final = last.info.is_final;
      std::vector<Answer> answers = is_final ? std::move(earlier_) : earlier_;
      answers.push_back(std::move(last));
      if (std::ranges::all_of(answers, IsExact)) {
        if (std::optional<Answer> exact = ExactlyInTime(answers)) return std::move(*exact);
        return Conclude(std::move(answers));
      }
      if (is_final) return Conclude(std::move(answers));
      try {
        return Estimate(plan_, std::move(answers));
      } catch (const Error&) {
        continue;  // a later estimate may do
      }
    }
  }

  std::vector<PlanVerdict> Survey() override {
    std::vector<PlanVerdict> verdicts;
    for (size_t scan = 0; scan < plan_.scans; ++scan) {
      parts_.Open(procedure_.scans[scan], request_.settings, Label(scan));
      std::ranges::move(parts_.Survey(), std::back_inserter(verdicts));
    }
    const auto estimates = [](const PlanVerdict& plan) {
      return plan.is_chosen && plan.forecast.error > 0;
    };
    if (procedure_.coarse && std::ranges::any_of(verdicts, estimates)) {
      ForEachCoarseScan(*procedure_.coarse, [&](size_t) {
        std::ranges::move(parts_.Survey(), std::back_inserter(verdicts));
      });
    }
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override { return parts_.Steps(); }

 private:
  std::string Label(size_t scan) const {
    return plan_.scans > 1 ? fmt::format("scan {}", scan + 1) : "";
  }

  // A scan that starts late gets less than its share of the time.
  ProcedurePtr InTime(size_t scan) const {
    if (!plan_.query.budget.seconds) return procedure_.scans[scan];
    const double deadline = *plan_.query.budget.seconds * procedure_.share();
    const double left = std::max(deadline - request_.meter.Elapsed(), 0.0) /
                        static_cast<double>(plan_.scans - scan);
    if (procedure_.queries[scan].budget.seconds <= left) return procedure_.scans[scan];
    BoundQuery query = procedure_.queries[scan];
    *query.budget.seconds *= left * static_cast<double>(plan_.scans) / deadline;
    return procedure_.compiler.Compile(std::move(query));
  }

  static std::vector<Groups> GroupsOf(const ReportPlan& plan, std::vector<Answer> answers) {
    std::vector<Groups> groups;
    for (Answer& answer : answers)
      groups.push_back(GroupsIn(plan, groups.size(), std::move(answer)));
    return groups;
  }

  Answer Exactly(std::vector<Answer> answers) const {
    constexpr size_t kRowsForThreads = 1 << 14;
    QueryInfo info = Combined(answers, plan_.query.budget);
    Workers& workers = request_.machine.workers;
    const bool is_large = std::ranges::any_of(
        answers, [](const Answer& answer) { return answer.rows > kRowsForThreads; });
    Answer answer;
    workers.Run(is_large ? workers.count() : 1, [&] {
      answer =
          ExactReport(plan_, GroupsOf(plan_, std::move(answers)), request_.settings.with_intervals);
    });
    answer.info = std::move(info);
    return answer;
  }

  // If the deadline leaves no time for that, it keeps in `answers` what an estimate has time for.
  std::optional<Answer> ExactlyInTime(std::vector<Answer>& answers) const {
    const size_t most = GroupsInTime(plan_);
    if (std::ranges::all_of(answers, [&](const Answer& answer) { return answer.rows <= most; }))
      return Exactly(std::move(answers));
    std::vector<Answer> all = std::exchange(answers, {});
    for (const Answer& answer : all) answers.push_back(FirstGroups(answer, most));
    const double end = plan_.query.budget.seconds.value() * (procedure_.coarse ? 0.7 : 0.85);
    Meter meter(request_.meter.cancel());
    meter.SetLimits(std::max(end - request_.meter.Elapsed(), 0.0), kInfinity);
    meter.Begin({}, std::nullopt);
    try {
      const WatchScope scope(&meter);
      return Exactly(std::move(all));
    } catch (const Interrupted&) {
      if (meter.halt() != Halt::kTime) throw;
      return std::nullopt;
    }
  }

  // Opens each scan that the coarse plan adds, and then calls `take` with its number.
  void ForEachCoarseScan(const ReportPlan& coarse, const std::function<void(size_t)>& take) {
    constexpr double kScanning = 0.85;
    const size_t added = coarse.scans - plan_.scans;
    RunSettings settings = request_.settings;
    // A plan for many groups may not serve a total.
    settings.is_forced = settings.streams = false;
    for (size_t scan = 0, done = 0; scan < coarse.scans; ++scan) {
      if (std::ranges::count(procedure_.keys, coarse.levels[scan].keys) > 0) continue;
      BoundQuery query = ScanQuery(coarse, scan, procedure_.share() / static_cast<double>(added));
      if (const auto deadline = plan_.query.budget.seconds; deadline && !settings.explains) {
        query.budget.seconds = std::max(kScanning * *deadline - request_.meter.Elapsed(), 0.0) /
                               static_cast<double>(added - done);
      }
      parts_.Open(procedure_.compiler.Compile(std::move(query)), settings,
                  fmt::format("subtotal {}", ++done));
      take(scan);
    }
  }

  // Turns the answers of the plan's scans into those of the coarse plan's.
  std::vector<Answer> WithCoarseScans(const ReportPlan& coarse, std::vector<Answer> answers) {
    std::vector<Answer> all(coarse.scans);
    for (size_t scan = 0; scan < plan_.scans; ++scan)
      all[std::ranges::find(coarse.levels, procedure_.keys[scan], &LevelPlan::keys) -
          coarse.levels.begin()] = std::move(answers[scan]);
    ForEachCoarseScan(coarse, [&](size_t scan) { all[scan] = parts_.Next(); });
    return all;
  }

  Answer Estimate(const ReportPlan& plan, std::vector<Answer> answers) const {
    const Budget& budget = plan_.query.budget;
    const size_t most = GroupsInTime(plan);
    for (Answer& answer : answers) {
      if (answer.rows > most) answer = FirstGroups(answer, most);
    }
    QueryInfo info = Combined(answers, budget);
    info.guarantee = std::max(info.guarantee, Guarantee::kDeterministic);
    parts_.Account(info);
    std::vector<LevelBounds> bounds;
    for (const Answer& answer : answers) bounds.push_back(BoundsIn(plan, bounds.size(), answer));
    Answer answer;
    request_.machine.workers.Run(1, [&] {
      answer = EstimatedReport(plan, GroupsOf(plan, std::move(answers))).Result(std::move(bounds));
    });
    info.all_groups = answer.info.all_groups;
    if (budget.error) info.budget_met = info.is_final && answer.info.budget_met;
    if (budget.error && !answer.info.budget_met) info.limited_by = answer.info.limited_by;
    answer.info = std::move(info);
    return answer;
  }

  // The scans ended on estimates. Those may yet miss the budget, as when a last pass has found a
  // group that no sample saw. Exact scans then take no share of the confidence.
  Answer Conclude(std::vector<Answer> answers) {
    const QueryInfo info = Combined(answers, plan_.query.budget);
    const bool may_go_on = info.stopped_by.empty() && !request_.settings.is_forced;
    const ReportPlan* plan = &plan_;
    if (procedure_.coarse && !info.stopped_by.empty()) {
      plan = &*procedure_.coarse;
      answers = WithCoarseScans(*plan, std::move(answers));
    }
    std::optional<Answer> estimate;
    std::string failure;
    try {
      estimate = Estimate(*plan, std::move(answers));
    } catch (const Error& error) {
      failure = error.what();
    }
    if (estimate && (estimate->info.budget_met || !may_go_on)) return std::move(*estimate);

    std::vector<Answer> again;
    for (size_t scan = 0; may_go_on && scan < plan_.scans; ++scan) {
      BoundQuery query = procedure_.queries[scan];
      query.budget = parts_.Left(plan_.query.budget, info.rows_total,
                                 1 / static_cast<double>(plan_.scans - scan));
      query.budget.error.reset();
      query.budget.groups_above = 0;
      again.push_back(parts_.Finish(procedure_.compiler.Compile(std::move(query)),
                                    request_.settings, Label(scan)));
    }
    if (may_go_on && std::ranges::all_of(again, IsExact)) {
      if (std::optional<Answer> exact = ExactlyInTime(again)) return std::move(*exact);
    }
    if (!estimate) {
      throw Error(
          fmt::format("the budget leaves only estimates, on which the query fails: {}. "
                      "Allow more, or guard the expression",
                      failure));
    }
    if (may_go_on) estimate->info.stopped_by = Combined(again, plan_.query.budget).stopped_by;
    parts_.Account(estimate->info);
    return std::move(*estimate);
  }

  const ReportProcedure& procedure_;
  const ReportPlan& plan_;
  Request request_;
  Parts parts_;
  bool has_started_ = false;
  std::vector<Answer> earlier_;  // of all scans but the last
};

std::unique_ptr<Execution> ReportProcedure::Start(const Request& request) const {
  return std::make_unique<ReportExecution>(*this, request);
}

}  // namespace
}  // namespace circa::reports

namespace circa {

ProcedurePtr CompileReport(const BoundQuery& query, const Compiler& compiler) {
  return std::make_shared<reports::ReportProcedure>(query, compiler);
}

}  // namespace circa
