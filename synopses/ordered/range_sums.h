#pragma once

#include <cstdint>
#include <vector>

#include "base/bounds.h"
#include "synopses/ordered/steps.h"

namespace circa::synopses {

struct RangeSum {
  double value = 0;
  Bounds bounds = Bounds::Point(0);
};

// Sums of a function over ranges of positions, each in two searches.
class RangeSums {
 public:
  // `whole` is the same function in a form that has its true total, but for its drift.
  RangeSums(Steps function, const Steps& whole);

  // From `first` to before `end`.
  RangeSum Between(int64_t first, int64_t end) const;

 private:
  size_t StepAt(int64_t position) const;

  Steps function_;
  std::vector<double> before_;  // the sum before each step
  double total_ = 0;
  double rounding_ = 0;     // of a difference of two such sums
  double point_error_ = 0;  // the largest
};

}  // namespace circa::synopses
