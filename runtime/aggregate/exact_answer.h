#pragma once

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/partial.h"
#include "runtime/answer.h"

namespace circa {

// The answer from a partial that has taken every row.
Answer ExactAnswer(const AggregatePlan& plan, const Partial& partial, bool with_intervals);

// Scans all that statistics do not answer.
Answer AnswerExactly(const AggregatePlan& plan, bool with_intervals);

}  // namespace circa
