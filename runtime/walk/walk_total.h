#pragma once

#include <cstddef>
#include <optional>

#include "runtime/walk/walk_tally.h"
#include "stats/total_sequence.h"

namespace circa {

// Bounds one total of one group. Each walk estimates it without bias, by its weight times its term,
// and walks are independent: they are draws from a stratum that never runs out.
class WalkTotal {
 public:
  // The term is 1 without a `centre`, and else the value less that. It is 0 where there is no
  // value.
  WalkTotal(const WalkPlan& plan, size_t measure, std::optional<double> centre, double alpha);

  size_t measure() const { return measure_; }

  // Bets on a round of `walks`, as suits `horizon` more in all. It goes by the last Learn, which
  // must not have seen them.
  void Bet(const WalkSums& round, double walks, double horizon);
  // Takes the mean and the variance of all walks so far.
  void Learn(const WalkSums& all, double walks);

  // The limits now, or those expected after more walks. After infinitely many, the estimate.
  Bounds After(double more) const;

 private:
  double SumOf(const WalkSums& sums) const;
  // Not below the sum of squared distances from `guess`.
  double SquaresOf(const WalkSums& sums, double walks, double guess) const;
  double HalfWidthAfter(double more) const;

  size_t measure_;
  std::optional<double> shift_;  // the centre less the pivot
  Bounds range_;                 // of one walk's estimate
  TotalSequence sequence_;
  double mean_ = 0;
  double variance_ = 0;
};

}  // namespace circa
