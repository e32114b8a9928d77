// A result that is made from several runs, each with a share of the budget.
#pragma once

#include <span>

#include "runtime/answer.h"

namespace circa {

// With that share of its limits and of its chance of failure. Some of the time is set aside for
// putting the answers together.
Budget ShareOf(Budget budget, double share);

// Takes away the leave that an approx_ name gives, so that only the budget allows an estimate.
void DropApproximateNames(std::span<Aggregate> aggregates);

bool IsExact(const Answer& answer);

// The weakest of what the answers promise. The costs are those of the last, which counts all.
QueryInfo Combined(std::span<const Answer> answers, const Budget& budget);

}  // namespace circa
