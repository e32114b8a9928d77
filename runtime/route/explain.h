#pragma once

#include <span>
#include <vector>

#include "runtime/procedure/procedure.h"

namespace circa {

// A table with a row for each plan.
struct Explanation {
  // With `steps`, it also says what each plan did in a real run.
  Explanation(std::span<const PlanVerdict> verdicts, const std::vector<PlanStep>* steps);

  std::vector<ResultColumn> columns;
  Answer answer;
};

}  // namespace circa
