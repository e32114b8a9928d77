#include <algorithm>
#include <cmath>

#include "circa/sketches.h"
#include "stats/critical_value.h"
#include "synopses/whole_limits.h"

namespace circa::synopses {
namespace {

// The chance that at least `least` of the rows fail, if each does with a chance of at most a half.
double ChanceOfFailures(size_t least, size_t rows, double each) {
  double chance = 0;
  double term = std::pow(1 - each, rows);
  for (size_t failed = 0; failed <= rows; ++failed) {
    if (failed >= least) chance += term;
    term *=
        each / (1 - each) * static_cast<double>(rows - failed) / static_cast<double>(failed + 1);
  }
  return chance;
}

// The standard deviations within which the median of the rows lies, but for the `risk`. By
// Chebyshev, a row is d deviations off with a chance of at most 1 / d^2, and half of them must be.
double DeviationsOfMedian(size_t rows, double risk) {
  double safe = 0x1p-80;
  double unsafe = 0.5;
  for (int i = 0; i < 20; ++i) {
    const double each = std::sqrt(safe * unsafe);
    (ChanceOfFailures((rows + 1) / 2, rows, each) <= risk ? safe : unsafe) = each;
  }
  return 1 / std::sqrt(safe);
}

template <typename Whole>
double MedianOf(const std::vector<Whole>& sorted) {
  return (static_cast<double>(sorted[(sorted.size() - 1) / 2]) +
          static_cast<double>(sorted[sorted.size() / 2])) /
         2;
}

// The truth is whole, and surely of a magnitude of at most `most`.
Estimate Around(double median, double reach, Int128 most, double confidence) {
  const double sure = RoundedUp(most);
  return Estimate::Likely(median, std::max(std::floor(median - reach), -sure),
                          std::min(std::ceil(median + reach), sure), confidence);
}

}  // namespace

// Bounds sqrt(F2). The sum of a row's squares has the mean F2, and a variance of at most 2 F2^2 /
// width.
double CountSketch::MostNorm(double risk) const {
  const double error =
      DeviationsOfMedian(depth(), risk) * std::sqrt(2 / static_cast<double>(width()));
  const double sure = RoundedUp(mass());
  return error < 1 ? std::min(sure, std::sqrt(MedianOf(ProductsWith(*this)) / (1 - error))) : sure;
}

Estimate CountSketch::EstimateCount(const Value& item, double confidence) const {
  CheckConfidence(confidence);
  const std::vector<int64_t> counts = CountsOf(item);
  if (mass() == 0) return Estimate::Exact(0);
  // A row is as likely too high as too low, so the truth lies between the j-th from either end.
  const double risk = (1 - confidence) / 2;
  for (size_t j = depth() / 2; j > 0; --j) {
    if (ChanceOfFailures(depth() - j + 1, depth(), 0.5) > risk) continue;
    return Estimate::Likely(MedianOf(counts), RoundedDown(counts[j - 1]),
                            RoundedUp(counts[depth() - j]), confidence);
  }
  const double deviation = MostNorm(risk) / std::sqrt(width());
  return Around(MedianOf(counts), DeviationsOfMedian(depth(), risk) * deviation, mass(),
                confidence);
}

Estimate CountSketch::EstimateJoinSize(const CountSketch& other, double confidence) const {
  CheckConfidence(confidence);
  const std::vector<Int128> products = ProductsWith(other);
  const Int128 most = Int128{mass()} * other.mass();
  if (most == 0) return Estimate::Exact(0);
  const double risk = (1 - confidence) / 3;
  const double deviation = MostNorm(risk) * other.MostNorm(risk) *
                           std::sqrt(2 / static_cast<double>(std::min(width(), other.width())));
  return Around(MedianOf(products), DeviationsOfMedian(products.size(), risk) * deviation, most,
                confidence);
}

}  // namespace circa::synopses
