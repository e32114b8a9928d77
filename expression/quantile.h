// Which sorted values make a quantile, and how, as in DuckDB.
#pragma once

#include <cstdint>
#include <span>

#include "base/vector.h"
#include "circa/query.h"

namespace circa {

constexpr bool IsQuantile(AggregateFunction function) {
  return function == AggregateFunction::kQuantileCont ||
         function == AggregateFunction::kQuantileDisc;
}

// Places in ascending order, counted from 0. They are equal or neighbours, and each is within 1 of
// fraction × count − 1/2.
struct QuantileRanks {
  uint64_t lower = 0;
  uint64_t upper = 0;
  double weight = 0;  // of the upper value
};

// `count` is at least 1.
QuantileRanks RanksOf(AggregateFunction function, double fraction, uint64_t count);

// The fraction that picks, in ascending order, what `descending` picks in descending order.
double AscendingFraction(AggregateFunction function, double descending);

// Row by row, the quantile of type `result` between two values of the argument's type. It lies
// between them, but for rounding to `result`. NULL where `lower` is.
Vector InterpolateQuantiles(const Vector& lower, const Vector& upper,
                            std::span<const double> weights, Type result);

}  // namespace circa
