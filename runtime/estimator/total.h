#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bounds.h"
#include "circa/estimator.h"
#include "stats/total_sequence.h"

namespace circa::estimator {

using Cell = RoundState::Cell;

// Doubles count this far without rounding.
inline constexpr uint64_t kMostRows = uint64_t{1} << 53;
// Covers the rounding of sums of doubles, as a share of their size.
inline constexpr double kRounding = 1e-12;
// Sums that are off by more than this share are refused as wrong.
inline constexpr double kHostRounding = 1e-6;

// A stratum's part in a round.
struct Step {
  double read = 0;    // before the round
  double unread = 0;  // likewise
  double rows = 0;    // of those
};

// Follows the total of y through the rounds. That is a value less a centre on the rows that have
// one, and 0 on the others.
class Total {
 public:
  // `ranges` holds the values, by stratum, and must outlive it. The centre is 0, or else their mean
  // as estimated by the first round that shows any. Only later rounds bet.
  Total(double alpha, std::span<const Bounds> ranges, bool is_centred);

  double centre() const { return centre_; }

  // `drawn` is what the round found in each stratum, and must lie in its range. The bet aims at
  // what `horizon` times as many rows would achieve.
  void Update(std::span<const Step> steps, std::span<const Cell> drawn, double horizon);

  // The values read so far.
  const Cell& known() const { return known_; }

  double estimate() const { return sequence_.estimate(); }
  // The limits now, or those expected after a round with these steps, with a margin.
  Bounds bounds() const { return sequence_.bounds(); }
  Bounds BoundsAfter(std::span<const Step> steps) const;

 private:
  struct Part {
    Cell read;
    // Expected of the unread rows: the mean of y, and of its squared distance from that.
    double guess = 0;
    double mean_square = 0;
  };

  Bounds RangeOf(size_t stratum) const;
  double SumOf(const Cell& cell) const { return cell.sum - centre_ * cell.count; }
  double SquaresAround(const Cell& cell, double rows, double guess) const;
  Spread SpreadOf(std::span<const Step> steps) const;
  void Start(std::span<const Step> steps);
  void Learn(std::span<const Step> steps);

  TotalSequence sequence_;
  std::span<const Bounds> ranges_;
  std::vector<Part> parts_;
  Cell known_;
  double centre_ = 0;
  bool is_centred_;
  bool is_started_ = false;
};

}  // namespace circa::estimator
