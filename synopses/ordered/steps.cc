#include "synopses/ordered/steps.h"

#include <algorithm>
#include <cmath>

namespace circa::synopses {
namespace {

// The steps at 2j + offset, as a function of j.
Steps EveryOther(const Steps& function, int64_t offset) {
  Steps half;
  for (Step step : function.steps) {
    step.start = (step.start - offset + 1) >> 1;
    if (offset == 1) step.prefix_error = 0;  // a prefix ends before an even position
    if (!half.steps.empty() && half.end() == step.start) half.steps.pop_back();
    half.steps.push_back(step);
  }
  return half;
}

}  // namespace

Steps Combine(const Steps& a, const Steps& b, double factor) {
  Steps sum{{}, a.drift + b.drift};
  sum.steps.reserve(a.steps.size() + b.steps.size());
  auto next_a = a.steps.begin();
  auto next_b = b.steps.begin();
  Step in_a;
  Step in_b;
  double rounding = 0;
  while (next_a != a.steps.end() || next_b != b.steps.end()) {
    const int64_t start_a = next_a != a.steps.end() ? next_a->start : INT64_MAX;
    const int64_t start_b = next_b != b.steps.end() ? next_b->start : INT64_MAX;
    const int64_t start = std::min(start_a, start_b);
    if (start_a == start) in_a = *next_a++;
    if (start_b == start) in_b = *next_b++;
    if (rounding > 0) sum.drift += rounding * static_cast<double>(start - sum.end());
    const double value = in_a.value + factor * in_b.value;
    rounding = in_a.value == 0 || in_b.value == 0 ? 0 : std::abs(value) * kRounding;
    sum.steps.push_back({start, value,
                         (in_a.point_error + in_b.point_error + rounding) * (1 + 2 * kRounding),
                         (in_a.prefix_error + in_b.prefix_error) * (1 + 2 * kRounding)});
  }
  return sum;
}

Steps SumPairs(const Steps& function) {
  Steps pairs = Combine(EveryOther(function, 0), EveryOther(function, 1));
  pairs.drift += function.drift;
  return pairs;
}

}  // namespace circa::synopses
