#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/aggregate/partial.h"
#include "runtime/answer.h"
#include "runtime/estimate/group_bounds.h"
#include "runtime/estimate/judge.h"

namespace circa {

// A row of an estimated answer. Without bounds, the partial holds all the rows of the group.
struct EstimatedGroup {
  uint32_t slot = 0;
  const GroupBounds* bounds = nullptr;
  const GroupBounds* estimates = nullptr;
};

// The bounds of an output in a row of the inputs. Nothing if it is exact there.
using OutputBounds = std::function<std::optional<Bounds>(size_t output, size_t row)>;

// As ShapeAnswer, but with the query's outputs and their limits. Each value is moved where need be
// to meet its output's tolerance, and the order follows the values as they are shown.
Answer ShapeEstimates(const BoundQuery& query, Shape shape, std::vector<Vector> inputs, size_t rows,
                      std::span<const Tolerance> tolerances, const OutputBounds& bounds_of);

// Each value is its estimate, moved where need be to meet the judge's tolerance. The order goes by
// the estimates, and so do HAVING, OFFSET and LIMIT unless the judge has settled the list.
// Throws Error if an expression fails on an estimate.
Answer EstimatedAnswer(const AggregatePlan& plan, const Partial& partial,
                       std::span<const EstimatedGroup> groups, const Judge& judge, bool is_settled);

// The same from the groups' keys, and then each aggregate's values for where it has no estimate.
Answer EstimatedAnswer(const BoundQuery& query, std::vector<Vector> inputs,
                       std::span<const EstimatedGroup> groups, const Judge& judge, bool is_settled);

}  // namespace circa
