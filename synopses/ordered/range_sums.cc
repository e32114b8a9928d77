#include "synopses/ordered/range_sums.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace circa::synopses {
namespace {

std::vector<double> SumsBefore(const std::vector<Step>& steps, double& rounding) {
  std::vector<double> sums(steps.size());
  double magnitude = 0;
  for (size_t i = 1; i < steps.size(); ++i) {
    const double sum =
        steps[i - 1].value * static_cast<double>(steps[i].start - steps[i - 1].start);
    sums[i] = sums[i - 1] + sum;
    magnitude += std::abs(sum);
  }
  rounding += magnitude * static_cast<double>(steps.size() + 4) * kRounding;
  return sums;
}

Bounds Around(double value, double error) {
  return error == 0 ? Bounds::Point(value) : Widen({value - error, value + error}, 2 * kRounding);
}

}  // namespace

RangeSums::RangeSums(Steps function, const Steps& whole) : function_(std::move(function)) {
  before_ = SumsBefore(function_.steps, rounding_);
  total_ = SumsBefore(whole.steps, rounding_).back();
  for (const Step& step : function_.steps) point_error_ = std::max(point_error_, step.point_error);
}

size_t RangeSums::StepAt(int64_t position) const {
  const std::vector<Step>& steps = function_.steps;
  return std::ranges::upper_bound(steps, position, {}, &Step::start) - steps.begin() - 1;
}

RangeSum RangeSums::Between(int64_t first, int64_t end) const {
  if (first >= end) return {};
  const size_t low = StepAt(first);
  const size_t high = StepAt(end);
  const Step& from = function_.steps[low];
  const Step& to = function_.steps[high];
  if (end - first == 1) return {from.value, Around(from.value, from.point_error)};
  const double head = before_[low] + from.value * static_cast<double>(first - from.start);
  const double rebuilt = before_[high] + to.value * static_cast<double>(end - to.start) - head;
  const double value = end == function_.end() ? total_ - head : rebuilt;
  const double by_prefixes =
      (first == function_.first() ? 0 : from.prefix_error) + to.prefix_error + 2 * function_.drift;
  const double by_points = point_error_ * static_cast<double>(end - first);
  return {value, Intersect(Around(value, by_prefixes + rounding_),
                           Around(rebuilt, by_points + rounding_))};
}

}  // namespace circa::synopses
