#pragma once

#include <span>
#include <vector>

#include "circa/embedding.h"
#include "runtime/procedure/procedure.h"

namespace circa {

std::vector<PlanEstimate> EstimatesOf(std::span<const PlanVerdict> verdicts);

// A table with a row for each plan.
struct Explanation {
  // With `steps`, it also says what each plan did in a real run.
  Explanation(std::span<const PlanEstimate> plans, const std::vector<PlanStep>* steps);

  std::vector<ResultColumn> columns;
  Answer answer;
};

}  // namespace circa
