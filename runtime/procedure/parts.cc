#include "runtime/procedure/parts.h"

#include <algorithm>
#include <cmath>

#include "planner/row_limit.h"

namespace circa {

void Parts::Open(ProcedurePtr procedure, const RunSettings& settings, std::string_view label) {
  if (!parts_.empty()) {
    Part& last = parts_.back();
    last.steps = std::exchange(last.execution, nullptr)->Steps();
    last.procedure = nullptr;
  }
  Part& part = parts_.emplace_back(request_);
  if (!label.empty()) part.label = std::string(label) + ": ";
  part.procedure = std::move(procedure);
  const WatchScope scope(&part.meter);
  part.execution = part.procedure->Start({settings, settings.is_forced ? request_.forced : "",
                                          part.meter, request_.machine, request_.learn});
}

Answer Parts::Next() {
  Part& part = parts_.back();
  const WatchScope scope(&part.meter);
  Answer answer = part.execution->Next();
  part.info = answer.info;
  Account(answer.info);
  return answer;
}

std::vector<PlanVerdict> Parts::Survey() {
  Part& part = parts_.back();
  const WatchScope scope(&part.meter);
  std::vector<PlanVerdict> verdicts = part.execution->Survey();
  part.info.joules = part.meter.joules();
  for (PlanVerdict& verdict : verdicts) verdict.plan.insert(0, part.label);
  return verdicts;
}

Answer Parts::Finish(ProcedurePtr procedure, const RunSettings& settings, std::string_view label) {
  RunSettings at_once = settings;
  at_once.streams = at_once.explains = false;
  Open(std::move(procedure), at_once, label);
  return Next();
}

Budget Parts::Left(Budget budget, uint64_t rows_total, double share) const {
  QueryInfo spent;
  Account(spent);
  const auto rest = [&](double limit, double used) { return std::max(limit - used, 0.0) * share; };
  if (budget.seconds) budget.seconds = rest(*budget.seconds, request_.meter.Elapsed());
  if (budget.joules) budget.joules = rest(*budget.joules, spent.joules);
  if (budget.row_share) budget.rows = static_cast<uint64_t>(RowLimit(budget, rows_total));
  budget.row_share.reset();
  if (budget.rows) {
    budget.rows =
        static_cast<uint64_t>(rest(static_cast<double>(std::min(*budget.rows, uint64_t{1} << 62)),
                                   static_cast<double>(spent.rows_read)));
  }
  return budget;
}

void Parts::Account(QueryInfo& info) const {
  info.rounds = 0;
  info.rows_read = info.bytes_read = 0;
  info.round_seconds = info.joules = 0;
  info.measured_joules.reset();
  for (const Part& part : parts_) {
    info.rounds += part.info.rounds;
    info.threads = std::max(info.threads, part.info.threads);
    info.rows_read += part.info.rows_read;
    info.bytes_read += part.info.bytes_read;
    info.synopsis_bytes = std::max(info.synopsis_bytes, part.info.synopsis_bytes);
    info.round_seconds += part.info.round_seconds;
    info.joules += part.info.joules;
    if (part.info.measured_joules)
      info.measured_joules = info.measured_joules.value_or(0) + *part.info.measured_joules;
  }
}

std::vector<PlanStep> Parts::Steps() const {
  std::vector<PlanStep> steps;
  for (const Part& part : parts_) {
    for (PlanStep step : part.execution != nullptr ? part.execution->Steps() : part.steps) {
      step.plan.insert(0, part.label);
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

}  // namespace circa
