#include "stats/horvitz_thompson.h"

#include <cmath>

namespace circa {

void HorvitzThompson::Spread::Add(double weight, double value) {
  total += weight;
  const double step = value - mean;
  mean += step * (weight / total);
  squares += weight * step * (value - mean);
}

double HorvitzThompson::Spread::SquaresAbout(double centre) const {
  return total == 0 ? 0 : squares + total * (mean - centre) * (mean - centre);
}

void HorvitzThompson::Add(double weight, double count, double sum) {
  ++units_;
  seen_ += count;
  count_ += weight * count;
  sum_ += weight * sum;
  if (weight == 1) return;
  const double factor = weight * (weight - 1);
  counts_.Add(factor, count);
  sums_.Add(factor, sum);
  means_.Add(factor * count * count, sum / count);
}

double HorvitzThompson::TotalVariance(const Spread& spread, uint64_t fixed_size) const {
  if (units_ == 0) return HUGE_VAL;
  if (fixed_size == 0 || spread.total == 0) return spread.SquaresAbout(0);
  if (fixed_size == 1) return HUGE_VAL;
  // The sample's other units count as zeros.
  const auto size = static_cast<double>(fixed_size);
  const double others = 1 - static_cast<double>(units_) / size;
  return (spread.squares + spread.total * others * spread.mean * spread.mean) * size / (size - 1);
}

WeightedEstimate HorvitzThompson::Count(uint64_t fixed_size) const {
  return {count_, TotalVariance(counts_, fixed_size)};
}

WeightedEstimate HorvitzThompson::Sum(uint64_t fixed_size) const {
  return {sum_, TotalVariance(sums_, fixed_size)};
}

WeightedEstimate HorvitzThompson::Mean(uint64_t fixed_size) const {
  const double mean = sum_ / count_;
  if (units_ == 1 && means_.total > 0) return {mean, HUGE_VAL};
  const auto size = static_cast<double>(fixed_size);
  const double correction = fixed_size > 1 ? size / (size - 1) : 1;
  return {mean, means_.SquaresAbout(mean) * correction / (count_ * count_)};
}

}  // namespace circa
