#include "runtime/seek/seek_attempt.h"

#include <fmt/core.h>

#include <algorithm>

#include "planner/row_limit.h"
#include "runtime/procedure/derived_tables.h"
#include "runtime/procedure/shares.h"
#include "runtime/route/reference_threads.h"
#include "runtime/seek/rare_groups.h"
#include "runtime/seek/seek_work.h"

namespace circa {

SeekQuery::SeekQuery(BoundQuery bound_query, Compiler without_indexes)
    : query(std::move(bound_query)), compiler(std::move(without_indexes)), plan(query, compiler) {
  if (plan.accesses.empty()) return;
  columns = ColumnsRead(query);
  largest_table = LargestTable(query);
  for (const Relation& relation : query.relations) all_rows += relation.table->rows;
  const SeekIndex* rare = IndexOfRareFilter(query, plan);
  search =
      SearchWork(query, plan,
                 static_cast<double>(rare != nullptr ? rare->rare_values().rows() : largest_table));
}

SeekAttempt::SeekAttempt(const SeekQuery& seek, const Request& request)
    : seek_(seek),
      request_(request),
      began_(request.meter.Elapsed()),
      fixed_(Speeds(), request.machine.profile),
      current_(request.machine.speeds, request.machine.profile),
      most_rows_(RowLimit(seek.query.budget, seek.largest_table)),
      seeker_(seek.query, seek.plan, seek.columns, request.machine.workers) {
  const auto is_whole = [](const RelationAccess& access) { return access.probes.empty(); };
  if (!request.forced.empty() && request.forced != kSeekPlan) {
    loss_ = "another plan is forced";
  } else if (request.forced.empty() && std::ranges::all_of(seek.plan.accesses, is_whole)) {
    loss_ = "no index would spare a row";
  } else {
    seeker_.Locate([&] { return (loss_ = Loss()).empty(); });
  }
  Record(false);
}

std::string_view SeekAttempt::Loss() const {
  // The rest of a limit is for the query on the fetched rows, or for the plan that takes over.
  constexpr double kShareOfLimit = 0.7;
  const Budget& budget = seek_.query.budget;
  if (seeker_.rows() > most_rows_) return "it needs more rows than the budget allows";
  const Cost cost = current_.On(seeker_.work(), 1);
  if (budget.seconds && cost.seconds > kShareOfLimit * *budget.seconds)
    return "it would miss the deadline";
  if (budget.joules && cost.joules > kShareOfLimit * *budget.joules)
    return "it needs more energy than the budget allows";
  const bool is_limited = most_rows_ < static_cast<double>(seek_.all_rows);
  if (!request_.forced.empty() || (is_limited && !budget.error && seek_.plan.bound() <= most_rows_))
    return {};
  // Where a scan could only be a sample, an exact answer is worth a moment more.
  constexpr double kMoment = 1e-3;
  if (is_limited && fixed_.On(seeker_.work(), 1).seconds < kMoment) return {};
  // A scan decodes the rows that it finds too.
  const double seeking =
      fixed_.On(Work(seeker_.work()).Add(seeker_.fetching(), -1), 1).Of(budget.objective);
  return seeking > fixed_.On(seek_.search, kReferenceThreads).Of(budget.objective)
             ? "a scan finds the rows sooner"
             : "";
}

void SeekAttempt::Record(bool is_finished) {
  const double rows = is_finished ? seeker_.rows() : 0;
  record_ = {.timing = {seeker_.spent(), seeker_.threads(), request_.meter.Elapsed() - began_},
             .scanned = {.rows = static_cast<uint64_t>(rows), .bytes = seeker_.bytes_read()},
             .rows = rows,
             .modelled = current_.On(seeker_.spent(), seeker_.threads()),
             .is_finished = is_finished};
}

Answer SeekAttempt::Finish() {
  BoundQuery small = seeker_.Shrink();
  Record(true);
  const Budget& budget = seek_.query.budget;
  small.budget = {
      .confidence = budget.confidence, .seconds = budget.seconds, .objective = budget.objective};
  if (budget.joules) small.budget.joules = std::max(*budget.joules - record_.modelled.joules, 0.0);
  DropApproximateNames(small.aggregates);
  const ProcedurePtr procedure = seek_.compiler.Compile(std::move(small));
  const RunSettings settings{.seed = request_.settings.seed,
                             .with_intervals = request_.settings.with_intervals};
  // Timings of so few rows say nothing about the machine.
  const std::function<void(const Timing&)> ignore = [](const Timing& /*timing*/) {};
  Answer answer =
      procedure->Start({settings, "", request_.meter, request_.machine, ignore})->Next();
  Record(true);
  QueryInfo& info = answer.info;
  info.plan = kSeekPlan;
  info.threads = std::max(info.threads, seeker_.threads());
  info.rounds = 1;
  info.rows_read = record_.scanned.rows;
  info.rows_total = seek_.largest_table;
  info.bytes_read = record_.scanned.bytes;
  info.planning_seconds = began_;
  info.round_seconds = record_.timing.seconds;
  record_.modelled.joules = info.joules += record_.modelled.joules;
  if (budget.error && info.guarantee != Guarantee::kExact) info.budget_met = false;
  for (const RelationAccess& access : seek_.plan.accesses) {
    if (!access.probes.empty()) info.synopsis_bytes += access.probes[0].index->bytes();
  }
  return answer;
}

PlanVerdict SeekAttempt::Verdict() const {
  const Forecast forecast{.work = seeker_.work(),
                          .cost = current_.On(seeker_.work(), 1),
                          .rows = seek_.plan.bound(),
                          .error = 0,
                          .meets_target = true};
  const std::string outcome =
      is_chosen() ? fmt::format("it fetches {:.0f}", seeker_.rows()) : std::string(loss_);
  return {std::string(kSeekPlan), forecast, is_chosen(),
          fmt::format("{}; {}", seek_.plan.Describe(seek_.query), outcome)};
}

}  // namespace circa
