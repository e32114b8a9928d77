// Estimates from units that were drawn with known chances, and their variances.
#pragma once

#include <cstdint>

namespace circa {

struct WeightedEstimate {
  double value = 0;
  double variance = 0;  // infinite if the sample says nothing about it
};

// A unit is what was drawn as a whole: a row, or all rows of a key. `fixed_size` is 0 if units were
// drawn independently, and otherwise the size of the simple random sample that they are part of.
class HorvitzThompson {
 public:
  // A unit that had a chance of 1 / `weight`, with `count` > 0 values that add up to `sum`.
  void Add(double weight, double count, double sum);

  // The values in the sample.
  double seen() const { return seen_; }

  WeightedEstimate Count(uint64_t fixed_size) const;
  WeightedEstimate Sum(uint64_t fixed_size) const;
  // The ratio of the two, with the variance of its linear approximation.
  WeightedEstimate Mean(uint64_t fixed_size) const;

 private:
  // Welford's running mean and sum of squared deviations, of weighted values.
  struct Spread {
    void Add(double weight, double value);
    double SquaresAbout(double centre) const;

    double total = 0;
    double mean = 0;
    double squares = 0;
  };

  double TotalVariance(const Spread& spread, uint64_t fixed_size) const;

  uint64_t units_ = 0;
  double seen_ = 0;
  double count_ = 0;
  double sum_ = 0;
  Spread counts_;
  Spread sums_;
  Spread means_;
};

}  // namespace circa
