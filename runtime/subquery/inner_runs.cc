#include "runtime/subquery/inner_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "circa/error.h"
#include "runtime/subquery/grid.h"
#include "runtime/subquery/substitution.h"

namespace circa::subquery {

double ConfidenceFor(const Budget& budget, double risk) {
  return risk < 1 ? std::nextafter(1 - (1 - budget.confidence) * risk, 1.0) : budget.confidence;
}

bool InnerRuns::AllKnown() const { return std::ranges::count(values_, nullptr) == 0; }

std::string InnerRuns::LabelOf(size_t index) const {
  return plan_.count() > 1 ? fmt::format("subquery {}", index + 1) : "subquery";
}

// It follows the tables' sizes, so that all is exact if that fits.
double InnerRuns::ShareOf(size_t index) const {
  auto rows = static_cast<double>(plan_.outer_rows());
  double parts = 1;
  for (size_t i = index; i < plan_.count(); ++i) {
    if (values_[i] != nullptr) continue;
    rows += static_cast<double>(plan_.rows_of(i));
    ++parts;
  }
  return std::clamp(static_cast<double>(plan_.rows_of(index)) / std::max(rows, 1.0), 1 / parts,
                    0.95);
}

Budget InnerRuns::BudgetFor(std::optional<ErrorBudget> error, double risk, double share) const {
  Budget budget = plan_.Left(parts_, share);
  if (!error && !budget.is_limited()) return {.objective = budget.objective};
  budget.error = error;
  budget.confidence = ConfidenceFor(budget, risk);
  budget.groups_above = 0;
  budget.interval.reset();
  return budget;
}

ProcedurePtr InnerRuns::ProcedureFor(size_t index, const Allotment& allotment) const {
  return plan_.Inner(index,
                     BudgetFor(allotment.error, allotment.risk / static_cast<double>(plan_.count()),
                               allotment.share * ShareOf(index)));
}

Answer InnerRuns::Run(size_t index, const ProcedurePtr& procedure) {
  if (!verdicts_.empty()) {
    parts_.Open(procedure, {.seed = seed_, .explains = true}, LabelOf(index));
    verdicts_[index] = parts_.Survey();
  }
  Answer answer = parts_.Finish(procedure, {.seed = seed_, .with_intervals = true}, LabelOf(index));
  if (answer.info.guarantee != Guarantee::kExact || !answer.info.all_groups) {
    has_sampled_ = true;
  } else if (answer.rows > 1) {
    throw Error(fmt::format(
        "{} gives more than one row where a value is needed. Use an aggregate, LIMIT 1 or IN",
        plan_.count() > 1 ? LabelOf(index) : "the subquery"));
  } else {
    values_[index] = MakeConstant(answer.rows == 0 ? Value::Null(plan_.TypeOf(index))
                                                   : answer.columns[answer.places[0]].At(0));
  }
  return answer;
}

void InnerRuns::FindExactly(size_t index) {
  Run(index, plan_.Inner(index, BudgetFor(std::nullopt, 1, 1)));
  if (values_[index] != nullptr) return;
  throw Error(
      fmt::format("cannot keep to the limit: {} has to be exact, and needs more. Raise the limit, "
                  "or pass its value as a parameter",
                  plan_.count() > 1 ? LabelOf(index) : "the subquery"));
}

Findings InnerRuns::Find(const Allotment& allotment) {
  Findings found = {.estimates = values_, .ranges = std::vector<ValueRange>(plan_.count())};
  for (size_t i = 0; i < plan_.count(); ++i) {
    if (values_[i] != nullptr) continue;
    const Answer answer = Run(i, ProcedureFor(i, allotment));
    found.estimates[i] = MakeConstant(answer.columns[answer.places[0]].At(0));
    if (values_[i] != nullptr) continue;
    ValueRange range = RangeIn(answer, 0, 0);
    // Only an error budget that is met rules out a NULL that the estimate does not show.
    const bool is_judged = allotment.error && answer.info.budget_met;
    range.may_be_null |= !is_judged && MayBeNullOfValues(*plan_.query().subqueries[i]);
    const Snapped snapped = SnapToGrid(range);
    found.ranges[i] = snapped.range;
    found.share *= snapped.share;
    found.guarantee = std::max(found.guarantee, answer.info.guarantee);
    if (!answer.info.stopped_by.empty()) found.stopped_by = answer.info.stopped_by;
  }
  return found;
}

std::vector<PlanVerdict> InnerRuns::Verdicts() const {
  std::vector<PlanVerdict> all;
  for (const auto& some : verdicts_) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace circa::subquery
