#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/procedure/parts.h"
#include "runtime/subquery/subquery_plan.h"

namespace circa::subquery {

// The confidence of a part that may take that share of the budget's risk, which is 1 - confidence.
double ConfidenceFor(const Budget& budget, double risk);

// What the subqueries have given.
struct Findings {
  std::vector<ExpressionPtr> estimates;
  std::vector<ValueRange> ranges;  // snapped, of those that are not exact
  double share = 1;                // of its risk, that the outer query of these ranges may take
  Guarantee guarantee = Guarantee::kExact;
  std::string stopped_by;
};

// What the subqueries that are still in doubt are to be run with, all together.
struct Allotment {
  std::optional<ErrorBudget> error;
  double risk = 0;
  double share = 1;  // of what is left of the limits, with the outer query's part
};

// Runs the subqueries of one execution, and remembers the values that came out exact.
class InnerRuns {
 public:
  InnerRuns(const SubqueryPlan& plan, Parts& parts, uint64_t seed)
      : plan_(plan), parts_(parts), seed_(seed), values_(plan.count()) {}

  // By subquery: a constant, or null while it is in doubt.
  const std::vector<ExpressionPtr>& values() const { return values_; }
  bool AllKnown() const;
  bool has_sampled() const { return has_sampled_; }

  // Throws Error if a limit is in the way.
  void FindExactly(size_t index);
  Findings Find(const Allotment& allotment);
  // What Find would run for that subquery next.
  ProcedurePtr ProcedureFor(size_t index, const Allotment& allotment) const;

  // From now on each run is surveyed first.
  void KeepVerdicts() { verdicts_.resize(plan_.count()); }
  // Of the last run of each subquery.
  std::vector<PlanVerdict> Verdicts() const;

 private:
  std::string LabelOf(size_t index) const;
  double ShareOf(size_t index) const;
  Budget BudgetFor(std::optional<ErrorBudget> error, double risk, double share) const;
  Answer Run(size_t index, const ProcedurePtr& procedure);

  const SubqueryPlan& plan_;
  Parts& parts_;
  uint64_t seed_;
  std::vector<ExpressionPtr> values_;
  std::vector<std::vector<PlanVerdict>> verdicts_;
  bool has_sampled_ = false;
};

}  // namespace circa::subquery
