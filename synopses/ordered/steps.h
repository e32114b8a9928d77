// A function of whole positions as runs of equal values, with sure limits on how far off it is.
#pragma once

#include <cstdint>
#include <vector>

namespace circa::synopses {

// Positions stay below this in magnitude.
inline constexpr int64_t kFarthestPosition = int64_t{1} << 61;
// Twice the share of its result that one operation on doubles can lose.
inline constexpr double kRounding = 0x1p-52;

// It lasts until the next one starts.
struct Step {
  int64_t start = 0;
  double value = 0;
  double point_error = 0;
  double prefix_error = 0;  // of the sum of all that comes before a position
};

struct Steps {
  // If there are any, the last is all zeros and marks the end. The function is 0 outside.
  std::vector<Step> steps;
  // What rounding adds to the error of every prefix, also beyond the end.
  double drift = 0;

  int64_t first() const { return steps.front().start; }
  int64_t end() const { return steps.back().start; }

  // Adds `width` positions at the end. There is a step already.
  void Extend(int64_t width, double value, double point_error = 0, double prefix_error = 0) {
    const int64_t start = end();
    const Step* last = steps.size() > 1 ? &steps.end()[-2] : nullptr;
    if (last != nullptr && last->value == value && last->point_error == point_error &&
        last->prefix_error == prefix_error) {
      steps.back().start += width;
      return;
    }
    steps.back() = {start, value, point_error, prefix_error};
    steps.push_back({start + width});
  }
};

// a + factor × b, for a factor of 1 or −1.
Steps Combine(const Steps& a, const Steps& b, double factor = 1);

// The function whose value at j is the sum of those at 2j and 2j + 1.
Steps SumPairs(const Steps& function);

}  // namespace circa::synopses
