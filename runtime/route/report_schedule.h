#pragma once

#include <algorithm>

namespace circa {

// When a stream shows its results, by its meter's clock. With an interval of 0, each is due.
class ReportSchedule {
 public:
  explicit ReportSchedule(double interval) : interval_(interval), next_(interval) {}

  double next() const { return next_; }

  // Whether a result is due. If so, it counts as shown.
  bool Take(double now) {
    if (now < next_ - interval_ / 4) return false;
    next_ = std::max(next_ + interval_, now + interval_ / 2);
    return true;
  }

 private:
  double interval_;
  double next_;
};

}  // namespace circa
