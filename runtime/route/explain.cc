#include "runtime/route/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

namespace circa {
namespace {

Value Count(double count) { return Value::Integer(std::llround(std::min(count, 0x1p62))); }

// To four digits, which is more than any of these figures deserves.
Value Rounded(double value) {
  return Value::Real(std::strtod(fmt::format("{:.4g}", value).c_str(), nullptr));
}

// A plan that cannot serve the query has no figures, though statistics always have their bounds.
std::optional<Prediction> PredictionOf(const PlanVerdict& verdict) {
  const Forecast& forecast = verdict.forecast;
  const bool has_error = forecast.error < kInfinity;
  if (!forecast.obstacle.empty() && !has_error && !verdict.is_chosen) return std::nullopt;
  Prediction predicted{.guarantee = verdict.guarantee,
                       .threads = forecast.cost.threads,
                       .rows = forecast.rows,
                       .bytes = forecast.work.stored_bytes(),
                       .operations = forecast.work.Operations(),
                       .seconds = forecast.cost.seconds,
                       .joules = forecast.cost.joules};
  if (has_error && !forecast.is_tentative) predicted.error = forecast.error;
  if (forecast.simulated) {
    predicted.simulated_seconds = forecast.simulated->seconds;
    predicted.simulated_joules = forecast.simulated->joules;
  }
  return predicted;
}

}  // namespace

std::vector<PlanEstimate> EstimatesOf(std::span<const PlanVerdict> verdicts) {
  std::vector<PlanEstimate> plans;
  for (const PlanVerdict& verdict : verdicts)
    plans.push_back({verdict.plan, verdict.is_chosen, verdict.reason, PredictionOf(verdict)});
  return plans;
}

Explanation::Explanation(std::span<const PlanEstimate> plans, const std::vector<PlanStep>* steps) {
  answer.rows = plans.size();
  const auto add = [&](const char* name, TypeId type,
                       const std::function<Value(size_t)>& value_of) {
    columns.push_back({name, {type}});
    answer.places.push_back(answer.columns.size());
    Vector& column = answer.columns.emplace_back(Type{type}, 0);
    for (size_t i = 0; i < plans.size(); ++i) {
      const Value value = value_of(i);
      column.Append(Vector::Repeat(value.is_null() ? Value::Null({type}) : value, 1));
    }
    column.OwnTexts();
  };
  const auto predict = [&](const char* name, TypeId type,
                           const std::function<Value(const Prediction&)>& value_of) {
    add(name, type,
        [&](size_t i) { return plans[i].predicted ? value_of(*plans[i].predicted) : Value(); });
  };
  const auto total = [&](const char* name, TypeId type,
                         const std::function<double(const StepRecord&)>& part_of) {
    add(name, type, [&](size_t i) {
      double sum = 0;
      for (const PlanStep& step : *steps)
        sum += step.plan == plans[i].plan ? part_of(step.record) : 0;
      return type == TypeId::kDouble ? Rounded(sum) : Count(sum);
    });
  };
  using enum TypeId;
  add("plan", kVarchar, [&](size_t i) { return Value::Text(plans[i].plan); });
  add("chosen", kBoolean, [&](size_t i) { return Value::Boolean(plans[i].is_chosen); });
  predict("guarantee", kVarchar, [](const Prediction& plan) {
    return Value::Text(std::string(GuaranteeName(plan.guarantee)));
  });
  predict("threads", kBigInt, [](const Prediction& plan) { return Count(plan.threads); });
  predict("predicted_rows", kBigInt, [](const Prediction& plan) { return Count(plan.rows); });
  predict("predicted_bytes", kBigInt, [](const Prediction& plan) { return Count(plan.bytes); });
  predict("predicted_operations", kBigInt,
          [](const Prediction& plan) { return Count(plan.operations); });
  predict("predicted_seconds", kDouble,
          [](const Prediction& plan) { return Rounded(plan.seconds); });
  predict("predicted_joules", kDouble, [](const Prediction& plan) { return Rounded(plan.joules); });
  predict("predicted_error", kDouble,
          [](const Prediction& plan) { return plan.error ? Rounded(*plan.error) : Value(); });
  if (std::ranges::any_of(plans, [](const PlanEstimate& plan) {
        return plan.predicted && plan.predicted->simulated_seconds;
      })) {
    predict("simulated_seconds", kDouble,
            [](const Prediction& plan) { return Rounded(plan.simulated_seconds.value_or(0)); });
    predict("simulated_joules", kDouble,
            [](const Prediction& plan) { return Rounded(plan.simulated_joules.value_or(0)); });
  }
  add("reason", kVarchar, [&](size_t i) { return Value::Text(plans[i].reason); });
  if (steps == nullptr) return;
  total("rounds", kBigInt, [](const StepRecord& step) { return step.is_round(); });
  total("rows_read", kBigInt, [](const StepRecord& step) { return step.rows; });
  total("bytes_read", kBigInt, [](const StepRecord& step) { return step.scanned.bytes; });
  total("measured_seconds", kDouble, [](const StepRecord& step) { return step.timing.seconds; });
  total("discarded_seconds", kDouble,
        [](const StepRecord& step) { return step.is_finished ? 0 : step.timing.seconds; });
  total("estimated_joules", kDouble, [](const StepRecord& step) { return step.modelled.joules; });
}

}  // namespace circa
