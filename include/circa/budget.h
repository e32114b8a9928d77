#pragma once

#include <optional>

namespace circa {

// How far a value may be from the truth. The loosest of the three applies.
struct ErrorBudget {
  double relative = 0;  // a share of the value itself: 0.01 is ERROR WITHIN 1%
  double absolute = 0;  // in the value's own unit
  double of_max = 0;    // a share of the largest magnitude in the value's column

  bool operator==(const ErrorBudget&) const = default;
};

// What a query may trade for speed. With no error budget the answer is exact.
struct Budget {
  std::optional<ErrorBudget> error;
  // The chance that all values of the result together meet the budget and lie in their intervals.
  double confidence = 0.95;
  // Groups with at most this share of the rows that pass the filter may be missing or less precise.
  double groups_above = 0;

  bool operator==(const Budget&) const = default;
};

}  // namespace circa
