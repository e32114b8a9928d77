#include "expression/quantile.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/paced.h"
#include "base/rank.h"

namespace circa {
namespace {

double RealAt(const Vector& values, size_t row) {
  return IsReal(values.type) ? values.reals[row] : static_cast<double>(values.IntegerAt(row));
}

double BlendReals(double lower, double upper, double weight) {
  if (weight == 0) return lower;
  const double blend = std::fma(lower, 1 - weight, upper * weight);
  // Rounding could leave the range. A NaN passes through both tests.
  if (blend < lower) return lower;
  return blend > upper ? upper : blend;
}

// Times round to the nearest unit. Decimals of up to 18 digits round toward zero, and others down.
Int128 BlendIntegers(Int128 lower, Int128 upper, double weight, Type type) {
  if (weight == 0 || lower >= upper) return lower;
  const bool is_decimal = type.id == TypeId::kDecimal;
  const bool truncates = is_decimal && PhysicalOf(type) == Physical::kInt64;
  constexpr Int128 kExactInDouble = Int128{1} << std::numeric_limits<double>::digits;
  if (truncates && lower >= -kExactInDouble && upper <= kExactInDouble) {
    const double blend =
        std::fma(static_cast<double>(upper - lower), weight, static_cast<double>(lower));
    return std::min<Int128>(static_cast<int64_t>(blend), upper);
  }
  const UInt128 gap = static_cast<UInt128>(upper) - static_cast<UInt128>(lower);
  double step = static_cast<double>(gap) * weight;
  if (!is_decimal) step = std::round(step);
  const auto blend =
      static_cast<Int128>(static_cast<UInt128>(lower) + std::min(gap, static_cast<UInt128>(step)));
  return truncates && blend < 0 && blend < upper && step != std::floor(step) ? blend + 1 : blend;
}

}  // namespace

QuantileRanks RanksOf(AggregateFunction function, double fraction, uint64_t count) {
  if (function == AggregateFunction::kQuantileDisc) {
    const uint64_t rank = RankOfFraction(fraction, count) - 1;
    return {rank, rank, 0};
  }
  const double place = fraction * static_cast<double>(count - 1);
  const auto lower = static_cast<uint64_t>(place);
  const double weight = place - static_cast<double>(lower);
  return {lower, weight > 0 ? lower + 1 : lower, weight};
}

double AscendingFraction(AggregateFunction function, double descending) {
  // Rounded, since 1 − 0.9 is just below 0.1, which would cost a decimal one unit.
  if (function == AggregateFunction::kQuantileCont)
    return std::round((1 - descending) * 1e15) / 1e15;
  // A fraction that falls between two values takes the earlier, which from the top is the larger.
  return std::min(1.0, 1 - descending + 2 * kFractionTolerance);
}

Vector InterpolateQuantiles(const Vector& lower, const Vector& upper,
                            std::span<const double> weights, Type result) {
  Vector quantiles(result, lower.size);
  if (IsText(result)) quantiles.owners = lower.owners;
  PacedFor(lower.size, [&](size_t row) {
    const double weight = lower.IsNull(row) ? 0 : weights[row];
    if (IsText(result)) {
      quantiles.texts[row] = lower.texts[row];
    } else if (IsReal(result)) {
      quantiles.reals[row] =
          RoundTo(result, BlendReals(RealAt(lower, row), RealAt(upper, row), weight));
    } else {
      quantiles.SetInteger(
          row, BlendIntegers(lower.IntegerAt(row), upper.IntegerAt(row), weight, result));
    }
    if (lower.IsNull(row)) quantiles.SetNull(row);
  });
  return quantiles;
}

}  // namespace circa
