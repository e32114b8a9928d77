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

}  // namespace

Explanation::Explanation(std::span<const PlanVerdict> verdicts,
                         const std::vector<PlanStep>* steps) {
  answer.rows = verdicts.size();
  const auto add = [&](const char* name, TypeId type,
                       const std::function<Value(size_t)>& value_of) {
    columns.push_back({name, {type}});
    answer.places.push_back(answer.columns.size());
    Vector& column = answer.columns.emplace_back(Type{type}, 0);
    for (size_t i = 0; i < verdicts.size(); ++i) {
      const Value value = value_of(i);
      column.Append(Vector::Repeat(value.is_null() ? Value::Null({type}) : value, 1));
    }
    column.OwnTexts();
  };
  // A plan that cannot serve the query has no figures, though statistics always have their bounds.
  const auto predict = [&](const char* name, TypeId type,
                           const std::function<Value(const Forecast&)>& value_of) {
    add(name, type, [&](size_t i) {
      const Forecast& forecast = verdicts[i].forecast;
      const bool has_figures =
          forecast.obstacle.empty() || forecast.error < kInfinity || verdicts[i].is_chosen;
      return has_figures ? value_of(forecast) : Value();
    });
  };
  const auto total = [&](const char* name, TypeId type,
                         const std::function<double(const StepRecord&)>& part_of) {
    add(name, type, [&](size_t i) {
      double sum = 0;
      for (const PlanStep& step : *steps)
        sum += step.plan == verdicts[i].plan ? part_of(step.record) : 0;
      return type == TypeId::kDouble ? Rounded(sum) : Count(sum);
    });
  };
  using enum TypeId;
  add("plan", kVarchar, [&](size_t i) { return Value::Text(verdicts[i].plan); });
  add("chosen", kBoolean, [&](size_t i) { return Value::Boolean(verdicts[i].is_chosen); });
  predict("threads", kBigInt, [](const Forecast& plan) { return Count(plan.cost.threads); });
  predict("predicted_rows", kBigInt, [](const Forecast& plan) { return Count(plan.rows); });
  predict("predicted_bytes", kBigInt,
          [](const Forecast& plan) { return Count(plan.work.stored_bytes()); });
  predict("predicted_operations", kBigInt,
          [](const Forecast& plan) { return Count(plan.work.Operations()); });
  predict("predicted_seconds", kDouble,
          [](const Forecast& plan) { return Rounded(plan.cost.seconds); });
  predict("predicted_joules", kDouble,
          [](const Forecast& plan) { return Rounded(plan.cost.joules); });
  predict("predicted_error", kDouble, [](const Forecast& plan) {
    return plan.is_tentative || plan.error == kInfinity ? Value() : Rounded(plan.error);
  });
  if (std::ranges::any_of(verdicts, [](const PlanVerdict& verdict) {
        return verdict.forecast.simulated.has_value();
      })) {
    predict("simulated_seconds", kDouble,
            [](const Forecast& plan) { return Rounded(plan.simulated.value_or(Cost{}).seconds); });
    predict("simulated_joules", kDouble,
            [](const Forecast& plan) { return Rounded(plan.simulated.value_or(Cost{}).joules); });
  }
  add("reason", kVarchar, [&](size_t i) { return Value::Text(verdicts[i].reason); });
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
