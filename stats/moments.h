#pragma once

#include <array>

namespace circa {

// Power sums of some numbers around a pivot near them, so that their spread does not cancel.
struct Moments {
  double count = 0;
  double pivot = 0;
  // Element k is the sum of (x − pivot)^(k + 1). The last two mean nothing unless they were summed.
  std::array<double, 4> sums{};

  double Mean() const { return pivot + sums[0] / count; }
  // The sum of squared distances from the mean.
  double Scatter() const;

  // The same numbers around another pivot.
  Moments Around(double new_pivot) const;
  // Adds other numbers, and moves the pivot to the mean of all.
  void Merge(const Moments& other);
};

}  // namespace circa
