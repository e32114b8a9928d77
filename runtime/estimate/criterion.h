#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/vector.h"
#include "runtime/estimate/group_bounds.h"

namespace circa {

// What a larger query asks of the groups of an aggregation, which it computes its result from.
// A plan that knows of it meets this in place of the aggregation's own error budget. Thread-safe.
class Criterion {
 public:
  // Names what would keep that query open, given these bounds on all groups. Empty if nothing does.
  using Test = std::function<std::string(std::span<const GroupBounds>)>;

  virtual ~Criterion() = default;

  // `keys` has a row for each group, and owns its texts.
  virtual Test TestFor(std::vector<Vector> keys, std::span<const GroupBounds> estimates) const = 0;
  // The work that follows for each group, counted in values of a result.
  virtual double ValuesPerGroup() const = 0;
};

}  // namespace circa
