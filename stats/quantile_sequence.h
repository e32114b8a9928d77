// A confidence sequence for a quantile of stratified rows. It inverts TotalSequence's limits on the
// total of [x ≤ t] − fraction, with a guess of 0 and the same bets for every t, so it has their
// guarantee. It bounds the values at every rank within 1 of fraction × count − 1/2.
#pragma once

#include <cstddef>
#include <vector>

#include "base/bounds.h"
#include "base/buffer.h"

namespace circa {

class QuantileSequence {
 public:
  // The values that count in a round, none of which is NaN, in runs of one weight. That is the
  // stratum's unread rows over those drawn, and so 1 for a stratum that was read to its end.
  struct Rows {
    struct Run {
      size_t end = 0;  // of its values
      double weight = 1;
    };

    // Whether values were added since the last run ended. EndRun gives them their weight.
    bool has_open_run() const { return values.size() > (runs.empty() ? 0 : runs.back().end); }
    void EndRun(double weight);

    Buffer<double> values;
    std::vector<Run> runs;
  };

  // Each of the two limits ever fails with a chance of at most `alpha`.
  QuantileSequence(double fraction, double alpha);

  // `bet` does not depend on the rows, and times any weight above 1 and the larger of
  // fraction and 1 − fraction it is below 1. `idle_rows` are in strata that it did not draw from.
  void Update(const Rows& rows, double bet, double idle_rows = 0);

  // The rows that its ranks leave out, as a mean over the rounds.
  double idle_rows() const { return idle_rows_; }
  // A side on which the rows say nothing is infinite.
  Bounds bounds() const { return bounds_; }
  // The values that are estimated to lie this many ranks below and above the quantile.
  Bounds Around(double ranks) const;

 private:
  // The rows of one value. An infinite one also stands for those beyond that side of a window.
  struct Entry {
    double value;
    double rows;
    double weight;  // in the latest round
    double stake;   // the sum over the rounds of the bet times the row's weight in that round
    double lower_penalty;  // of a y of 1
    double upper_penalty;

    void Add(const Entry& other, double times);
  };

  // Only the values near the quantile have to be sorted.
  Bounds WindowFor(const Rows& rows) const;
  void Add(const Rows& rows, double bet);

  double fraction_;
  Bounds window_;  // where the rows of all rounds are known one by one
  double log_inverse_alpha_;
  double stake_ = 0;
  double idle_stake_ = 0;
  double idle_rows_ = 0;

  double effective_rows_ = 0;  // of the last round, as if they all had one weight
  Buffer<Entry> entries_;      // ascending
  Buffer<double> ranks_;       // estimated, of each entry among all rows
  Bounds bounds_;
};

}  // namespace circa
