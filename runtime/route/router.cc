#include "runtime/route/router.h"

#include <fmt/format.h>

#include <algorithm>

#include "circa/error.h"
#include "runtime/embed/stepper.h"
#include "runtime/sample/classical_tracker.h"
#include "runtime/seek/plan_names.h"

namespace circa {
namespace {

size_t PathCount(const QueryPlan& plan) { return PathKinds().size() + plan.table().samples.size(); }

std::optional<size_t> PathNamed(const QueryPlan& plan, std::string_view name) {
  if (name.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (size_t i = 0; i < PathCount(plan); ++i) {
    if (names.emplace_back(PathName(plan, i)) == name) return i;
  }
  if (name == kSeekPlan || name == kRarePlan)
    throw Error(
        fmt::format("cannot force the plan {:?}: no table of the query has an index", name));
  throw Error(
      fmt::format("there is no plan {:?}. The plans are: {}", name, fmt::join(names, ", ")));
}

void AddStorage(const StorageCost& storage, QueryInfo& info) {
  const auto rows = static_cast<double>(info.rows_read);
  info.simulated_seconds = storage.Of(rows).seconds;
  info.simulated_joules = storage.Of(rows).joules;
  info.simulated_bytes = storage.bytes_per_row * rows;
}

RunSettings WithForce(RunSettings settings, std::string_view forced) {
  settings.is_forced = !forced.empty();
  return settings;
}

}  // namespace

Router::Router(const QueryPlan& plan, RunSettings settings, std::string_view forced, Meter& meter,
               const Machine& machine)
    : meter_(meter),
      run_(plan, WithForce(settings, forced), meter, machine),
      forced_(PathNamed(plan, forced)),
      forecasts_(PathCount(plan)),
      has_lost_(PathCount(plan)),
      reports_(run_.budget.interval.value_or(0)) {
  paths_.reserve(PathCount(plan));
  for (const PathKind& kind : PathKinds()) paths_.push_back(kind.make(run_));
  for (size_t i = 0; i < plan.table().samples.size(); ++i)
    paths_.push_back(MakeStoredPath(run_, i));
}

Demand Router::Predict() {
  Demand demand{run_.objective()};
  if (run_.settings.streams && run_.budget.interval) {
    demand.patience = *run_.budget.interval;
    run_.pause = std::max(reports_.next() - meter_.Elapsed(), 0.0);
  } else if (run_.shows_rounds()) {
    demand.patience = 0;
  }
  // Stored samples come first, since the table's own sample gives way to them.
  run_.stored_outlook = {};
  for (size_t turn = 0; turn < paths_.size(); ++turn) {
    const size_t i = (turn + PathKinds().size()) % paths_.size();
    run_.TurnTo(i);
    forecasts_[i] = forced_ && i != forced_ ? Forecast{"another plan is forced"}
                    : has_lost_[i]          ? Forecast{"it fell behind"}
                                            : paths_[i]->Predict();
    if (i < PathKinds().size() || !forecasts_[i].obstacle.empty()) continue;
    run_.stored_outlook.can_go_on = true;
    run_.stored_outlook.meets_target |= forecasts_[i].meets_target;
  }
  demand.allowance = run_.Left();
  return demand;
}

std::optional<Answer> Router::Advance(size_t path) {
  run_.TurnTo(path);
  if (run_.steps().empty()) planned_at_ = meter_.Elapsed();
  try {
    std::optional<Answer> answer = paths_[path]->Advance();
    if (answer) answer->info.plan = NameOf(path);
    return answer;
  } catch (const Interrupted&) {
    if (meter_.halt() == Halt::kCancelled) throw;
    // A race leaves nothing half-done that another path could meet.
    has_lost_[path] = true;
    is_halted_ = !run_.steps().back().is_race;
    return std::nullopt;
  }
}

bool Router::IsDue() { return run_.settings.streams && reports_.Take(meter_.Elapsed()); }

Answer Router::Next() {
  for (size_t seen = steps().size(); !is_halted_;) {
    if (std::exchange(seen, steps().size()) < steps().size() && steps().back().is_round())
      Stepper::Pause();
    const Demand demand = Predict();
    const std::optional<size_t> path = Choose(forecasts_, demand);
    if (!path && run_.Relax()) continue;
    if (!path) break;
    std::optional<Answer> answer = Advance(*path);
    if (!answer) continue;
    if (answer->info.is_final && answer->info.budget_met) {
      run_.Remember();
      return Describe(std::move(*answer));
    }
    held_ = std::move(answer);
    if (held_->info.is_final) break;
    if (IsDue()) return Describe(*held_);
  }
  return Conclude();
}

// The limit of which the largest share is used.
std::string_view Router::BindingLimit() const {
  const Budget& budget = run_.budget;
  double joules = 0;
  double rows = 0;
  for (const StepRecord& step : steps()) {
    joules += step.modelled.joules;
    rows += step.rows;
  }
  const auto used = [](double spent, std::optional<double> limit) {
    return !limit ? -1 : *limit > 0 ? spent / *limit : kInfinity;
  };
  const bool counts_rows = run_.most_rows() < kInfinity;
  // With room for no block, nothing is spent to tell by.
  rows = used(rows + kBlockRows, counts_rows ? std::optional(run_.most_rows()) : std::nullopt);
  joules = used(joules > 0 ? joules : budget.joules.value_or(0) * 0.9, budget.joules);
  const double seconds = used(meter_.Elapsed(), budget.seconds);
  return rows >= std::max(seconds, joules) ? "rows" : seconds >= joules ? "time" : "energy";
}

void Router::RefuseForced() const {
  const std::string_view obstacle = forecasts_[*forced_].obstacle;
  const std::string message =
      fmt::format("cannot force the plan \"{}\": {}", NameOf(*forced_), obstacle);
  if (obstacle != kFailsOnDamage) throw Error(message);
  QueryInfo info = Describe({}).info;
  for (const StepRecord& step : steps()) info.rows_read += static_cast<uint64_t>(step.rows);
  info.rows_read = std::min(info.rows_read, info.rows_total);
  info.seconds = meter_.Elapsed();
  AddStorage(*run_.approximate.plan().work().exact().storage, info);
  throw FailedOnDamage(message, std::move(info));
}

// No path can go on, so the best answer so far is the last.
Answer Router::Conclude() {
  run_.Remember();
  if (!held_ && forced_ && forced_ != kLastResort && !is_halted_ && !has_lost_[*forced_] &&
      !forecasts_[*forced_].obstacle.empty() &&
      (forecasts_[*forced_].obstacle == kFailsOnDamage ||
       !(run_.is_limited() && (run_.precise.sampler || run_.approximate.sampler)))) {
    RefuseForced();
  }
  Answer answer = held_ ? std::move(*held_) : Advance(kLastResort).value();
  QueryInfo& info = answer.info;
  if (!info.budget_met) {
    info.budget_met =
        !run_.budget.error && run_.plan.aggregation() != nullptr && info.rows_read > 0;
    if (run_.is_limited()) info.stopped_by = BindingLimit();
  }
  info.is_final = true;
  return Describe(std::move(answer));
}

Answer Router::Describe(Answer answer) const {
  QueryInfo& info = answer.info;
  for (const StepRecord& step : steps()) {
    info.rounds += step.is_round() ? 1 : 0;
    info.threads = std::max(info.threads, step.timing.threads);
    info.bytes_read += step.scanned.bytes;
    info.round_seconds += step.is_finished ? step.timing.seconds : 0;
  }
  info.joules = meter_.joules();
  info.measured_joules = run_.measured_joules();
  info.rows_total = run_.plan.table().rows;
  for (const TableCopy* source : {&run_.approximate, &run_.precise}) {
    if (source->refiner && !source->refiner->limited_by().empty())
      info.limited_by = source->refiner->limited_by();
    if (source->sampler && !source->sampler->limited_by().empty())
      info.limited_by = source->sampler->limited_by();
  }
  for (const auto& [number, source] : run_.samples) {
    if (source.sampler && NameOf(PathKinds().size() + number) == info.plan)
      info.limited_by = source.sampler->limited_by();
  }
  if (!run_.samples.empty()) {
    double rows = 0;
    for (const StepRecord& step : steps()) rows += step.rows;
    info.rows_read = std::min(static_cast<uint64_t>(rows), info.rows_total);
  }
  // The plan that answers says which bits have to be held.
  const auto answers = [&](const StepRecord& step) {
    return step.is_round() && NameOf(step.plan) == info.plan;
  };
  const auto last = std::find_if(steps().rbegin(), steps().rend(), answers);
  if (last != steps().rend() && last->storage) AddStorage(*last->storage, info);
  return answer;
}

Guarantee Router::GuaranteeOf(size_t path) const {
  const AggregatePlan* aggregation = run_.plan.aggregation();
  const bool is_stored = path >= PathKinds().size();
  const Forecast& forecast = forecasts_[path];
  if ((is_stored || path == kLastResort) && forecast.error == 0 && !forecast.is_tentative) {
    const bool is_whole = is_stored ? !run_.samples.at(path - PathKinds().size()).sampler
                                    : aggregation != nullptr && aggregation->scanned.empty();
    if (is_whole) return Guarantee::kExact;
  }
  const Guarantee weakest = is_stored ? Guarantee::kAsymptotic : PathKinds()[path].weakest;
  if (run_.budget.confidence >= 1) return std::min(weakest, Guarantee::kDeterministic);
  for (size_t i = 0; aggregation != nullptr && i < aggregation->query.aggregates.size(); ++i) {
    if (ClassicalTracker::Serves(*aggregation, i)) return weakest;
  }
  return std::min(weakest, Guarantee::kProbabilistic);
}

std::vector<Router::Verdict> Router::Survey() {
  constexpr int kMostSteps = 3;
  std::vector<int> taken(paths_.size());
  std::vector<std::optional<Forecast>> ended(paths_.size());
  std::optional<std::pair<size_t, Forecast>> held;  // the path that has an answer
  Demand demand;
  for (bool moved = true; moved;) {
    demand = Predict();
    moved = false;
    for (size_t i = 0; i < paths_.size(); ++i) {
      if (ended[i]) forecasts_[i] = *ended[i];
      if (moved || !forecasts_[i].is_tentative || !Fits(forecasts_[i], demand.allowance) ||
          taken[i]++ >= kMostSteps)
        continue;
      moved = true;
      const std::optional<Answer> answer = Advance(i);
      if (answer) {
        TableCopy& source = i >= PathKinds().size() ? run_.samples.at(i - PathKinds().size())
                            : answer->info.plan.ends_with("approximate memory") ? run_.approximate
                                                                                : run_.precise;
        const Forecast done{.error = source.sampler ? source.sampler->ErrorAt(0) : 0,
                            .meets_target = answer->info.is_final};
        if (answer->info.is_final) ended[i] = done;
        held = {i, done};
      }
    }
    moved = moved || (!Choose(forecasts_, demand) && run_.Relax());
  }
  if (held && !Choose(forecasts_, demand)) forecasts_[held->first] = held->second;
  const std::optional<size_t> chosen = Choose(forecasts_, demand);
  std::vector<Verdict> verdicts;
  for (size_t i = 0; i < paths_.size(); ++i) {
    verdicts.push_back({forecasts_[i], i == chosen.value_or(kLastResort),
                        ReasonFor(i, forecasts_, demand), GuaranteeOf(i)});
  }
  if (!chosen) verdicts[kLastResort].reason = "no other plan fits the budget";
  for (const StepRecord& step : steps()) {
    Forecast& forecast = verdicts[step.plan].forecast;
    if (!forecast.obstacle.empty()) continue;
    forecast.work.Add(step.timing.work);
    forecast.rows += step.rows;
    forecast.cost.seconds += step.modelled.seconds;
    forecast.cost.joules += step.modelled.joules;
  }
  return verdicts;
}

}  // namespace circa
