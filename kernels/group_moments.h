// Folds the values of one group in a caller's arrays, which need no padding. Doubles are added in
// one fixed order, so every target gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace circa {

struct GroupMoments {
  double sum = 0;
  double offsets = 0;  // the sum of value − pivot
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  double squares = 0;  // of those offsets
  double pivot = 0;
  uint64_t count = 0;
};

inline constexpr size_t kMomentRows = 16;

// Of the rows that are in `group`, or of all if `groups` is null, but for those whose value is NaN.
// `rows` is a multiple of kMomentRows.
GroupMoments MomentsOfGroup(const double* values, const int32_t* groups, int32_t group, size_t rows,
                            double pivot);

}  // namespace circa
