// Runs a statement: at once, as a stream of results, or in steps.
#include <fmt/core.h>

#include "circa/database.h"
#include "runtime/declare/declare.h"
#include "runtime/embed/stepped_query.h"
#include "runtime/engine.h"
#include "runtime/result_data.h"
#include "runtime/route/explain.h"
#include "runtime/route/path.h"
#include "runtime/seek/plan_names.h"
#include "sim/power_counters.h"

namespace circa {
namespace {

// Calibration has to be a small part of a limit.
constexpr double kDeadlineToCalibrate = 5;
constexpr double kJoulesToCalibrate = 50;

bool Calibrates(const Budget& budget, Explain explain) {
  if (explain != Explain::kNo) return budget.seconds || budget.joules;
  return budget.seconds ? *budget.seconds >= kDeadlineToCalibrate
                        : budget.joules >= kJoulesToCalibrate;
}

void RequireSelect(const Statement::Parsed& parsed, std::string_view verb) {
  if (parsed.statement.kind != StatementKind::kSelect)
    throw Error(fmt::format("cannot {} the statement: it is no SELECT. Use Query", verb));
}

// How a statement is run for a host's optimiser or scheduler.
struct Hosting {
  bool only_plans = false;
  // Those of a stepped query. It may pause while it makes a part of its plan, so it shares none,
  // and its timings include the pauses, so they teach the cost model nothing.
  Workers* own_workers = nullptr;
};

}  // namespace

class ResultStream::State {
 public:
  // `started` is when the caller asked, which is when a deadline starts.
  State(std::shared_ptr<Engine> engine, const Statement::Parsed& parsed,
        const QueryOptions& options, bool streams, Stopwatch started, Hosting hosting = {})
      : engine_(std::move(engine)),
        explain_(hosting.only_plans ? Explain::kPlans : parsed.statement.explain),
        cancel_(options.cancel),
        forced_(options.plan),
        meter_(options.cancel, started) {
    if (parsed.statement.kind == StatementKind::kDeclaration) {
      Watched([&] { listing_ = Declare(*parsed.statement.declaration, *engine_); });
      seconds_ = meter_.Elapsed();
      return;
    }
    if (parsed.statement.kind == StatementKind::kDelete) {
      listing_ = {{"Count", TypeId::kBigInt}};
      Watched([&] {
        listing_.AddRow(
            {Value::Integer(engine_->Delete(parsed.statement, options.parameters).removed)});
      });
      seconds_ = meter_.Elapsed();
      return;
    }
    if (parsed.statement.kind != StatementKind::kSelect) {
      engine_->Execute(parsed.statement);
      return;
    }
    Workers* const own = hosting.own_workers;
    if (own != nullptr) learn_ = [](const Timing& /*timing*/) {};
    Watched([&] {
      plan_ = own != nullptr ? engine_->Compile(parsed, options.parameters, *own)
                             : engine_->Plan(parsed, options.parameters);
      if (explain_ == Explain::kNo) engine_->log().Note(plan_->column_set);
      if (own == nullptr && Calibrates(plan_->budget, explain_)) engine_->Calibrate();
    });
    const bool is_forced =
        !forced_.empty() && forced_ != PathKinds()[kExactPath].name && forced_ != kSeekPlan;
    settings_ = {.seed = options.seed,
                 .streams = streams && explain_ == Explain::kNo,
                 .is_forced = !forced_.empty(),
                 .with_intervals = streams || plan_->has_budget || is_forced};
    machine_.emplace(Machine{own != nullptr ? *own : engine_->workers(), engine_->speeds(),
                             engine_->profile(), PowerCounters::OfMachine()});
    seconds_ = planning_seconds_ = meter_.Elapsed();
  }

  std::optional<Result> Next() {
    if (std::exchange(is_over_, true)) return std::nullopt;  // also after an error
    const double began = meter_.Elapsed();
    auto data = std::make_shared<Result::Data>();
    if (plan_ == nullptr) {
      data->columns = std::make_shared<const std::vector<ResultColumn>>(listing_.columns);
      data->answer = std::move(listing_.answer);
    } else {
      Watched([&] { explain_ == Explain::kNo ? RunOn(*data, began) : ExplainTo(*data); });
      data->zone = plan_->compiler.zone;
    }
    QueryInfo& info = data->answer.info;
    is_over_ = info.is_final;
    if (is_over_) execution_.reset();
    const double now = meter_.Elapsed();
    info.seconds = seconds_ += now - began;
    info.planning_seconds = planning_seconds_;
    if (plan_ != nullptr && explain_ == Explain::kNo && !settings_.streams &&
        IsLate(now, plan_->budget)) {
      info.budget_met = false;
    }
    return Result(std::move(data));
  }

  std::vector<PlanEstimate> Plans() {
    RunSettings surveying = settings_;
    surveying.explains = true;
    std::vector<PlanEstimate> plans;
    Watched([&] { plans = EstimatesOf(Start(surveying, meter_)->Survey()); });
    return plans;
  }

 private:
  static bool IsLate(double seconds, const Budget& budget) {
    return budget.seconds && seconds > *budget.seconds * 1.1 + 0.5e-3;
  }

  template <typename Work>
  void Watched(const Work& work) {
    try {
      const WatchScope scope(&meter_);
      meter_.Check();
      work();
    } catch (const Interrupted&) {
      throw Cancelled();
    }
  }

  std::unique_ptr<Execution> Start(const RunSettings& settings, Meter& meter) const {
    return plan_->procedure->Start({settings, forced_, meter, *machine_, learn_});
  }

  void RunOn(Result::Data& data, double began) {
    const bool is_first = execution_ == nullptr;
    if (is_first) execution_ = Start(settings_, meter_);
    data.answer = execution_->Next();
    if (is_first) planning_seconds_ += std::max(data.answer.info.planning_seconds - began, 0.0);
    data.columns = plan_->columns[settings_.with_intervals ? 1 : 0];
  }

  void ExplainTo(Result::Data& data) {
    const std::vector<PlanEstimate> plans = Plans();
    std::vector<PlanStep> steps;
    QueryInfo info{.plan = "explain"};
    for (const auto& table : plan_->tables)
      info.rows_total = std::max(info.rows_total, table->rows);
    if (explain_ == Explain::kAnalyze) {
      Meter meter(cancel_);
      const WatchScope scope(&meter);
      const auto execution = Start(settings_, meter);
      info = execution->Next().info;
      steps = execution->Steps();
    }
    Explanation explanation(plans, explain_ == Explain::kAnalyze ? &steps : nullptr);
    data.columns =
        std::make_shared<const std::vector<ResultColumn>>(std::move(explanation.columns));
    data.answer = std::move(explanation.answer);
    data.answer.info = std::move(info);
  }

  std::shared_ptr<Engine> engine_;
  Explain explain_;
  const std::atomic<bool>* cancel_;
  std::string forced_;
  Meter meter_;
  std::shared_ptr<const CompiledSelect> plan_;  // null if the statement is no SELECT
  Listing listing_;                             // what it returns then
  RunSettings settings_;
  std::optional<Machine> machine_;
  std::function<void(const Timing&)> learn_ = [this](const Timing& timing) {
    engine_->Learn(timing);
  };
  std::unique_ptr<Execution> execution_;
  bool is_over_ = false;
  double seconds_ = 0;
  double planning_seconds_ = 0;
};

ResultStream::ResultStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
ResultStream::ResultStream(ResultStream&&) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&&) noexcept = default;
ResultStream::~ResultStream() = default;

std::optional<Result> ResultStream::Next() { return state_->Next(); }

Statement::Statement(std::shared_ptr<Engine> engine, std::shared_ptr<const Parsed> parsed)
    : engine_(std::move(engine)), parsed_(std::move(parsed)) {}

int Statement::parameter_count() const { return parsed_->statement.parameter_count; }

namespace {

Result QuerySince(Stopwatch started, std::shared_ptr<Engine> engine,
                  const Statement::Parsed& parsed, const QueryOptions& options) {
  ResultStream::State run(std::move(engine), parsed, options, options.on_progress != nullptr,
                          started);
  while (true) {
    Result result = run.Next().value();
    if (result.info().is_final || !options.on_progress(result)) return result;
  }
}

}  // namespace

Result Statement::Query(const QueryOptions& options) const {
  return QuerySince({}, engine_, *parsed_, options);
}

ResultStream Statement::Stream(const QueryOptions& options) const {
  return ResultStream(
      std::make_unique<ResultStream::State>(engine_, *parsed_, options, true, Stopwatch()));
}

std::vector<PlanEstimate> Statement::Plans(const QueryOptions& options) const {
  RequireSelect(*parsed_, "list the plans of");
  return ResultStream::State(engine_, *parsed_, options, false, {}, {.only_plans = true}).Plans();
}

SteppedQuery Statement::Start(const QueryOptions& options) const {
  RequireSelect(*parsed_, "step");
  // What opens the query may outlive it, so it keeps nothing of the caller's.
  QueryOptions kept = options;
  const bool streams = std::exchange(kept.on_progress, nullptr) != nullptr;
  const auto open = [engine = engine_, parsed = parsed_, kept, streams,
                     started = Stopwatch()](Workers& workers) {
    return ResultStream(std::make_unique<ResultStream::State>(
        engine, *parsed, kept, streams, started, Hosting{.own_workers = &workers}));
  };
  return SteppedQuery(std::make_unique<SteppedQuery::State>(open, options.on_progress));
}

Statement Database::Prepare(std::string_view sql) const {
  Engine::ParsedPtr parsed = engine_->Parse(sql);
  if (parsed->statement.budget.seconds || parsed->statement.budget.joules) engine_->Calibrate();
  return {engine_, std::move(parsed)};
}

Result Database::Query(std::string_view sql, const QueryOptions& options) const {
  const Stopwatch started;
  return QuerySince(started, engine_, *engine_->Parse(sql), options);
}

ResultStream Database::Stream(std::string_view sql, const QueryOptions& options) const {
  const Stopwatch started;
  return ResultStream(
      std::make_unique<ResultStream::State>(engine_, *engine_->Parse(sql), options, true, started));
}

}  // namespace circa
