#include "runtime/report/stretch_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "circa/error.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/measure.h"
#include "stats/moments.h"

namespace circa::reports {
namespace {

// Calls `store(row, state)` for each stretch that has a value. The others are NULL.
template <typename State, typename Item, typename Combine, typename Store>
void Fold(const Vector& values, Stretches stretches, Vector& result, const Item& item,
          const Combine& combine, const Store& store) {
  using Maybe = std::optional<State>;
  SlidingFold fold(
      Maybe(), [&](size_t row) { return values.IsNull(row) ? Maybe() : Maybe(item(row)); },
      [&](const Maybe& a, const Maybe& b) { return a && b ? Maybe(combine(*a, *b))
                                                   : a    ? a
                                                          : b; });
  PacedFor(stretches.size(), [&](size_t row) {
    const Maybe state = fold.Of(stretches[row]);
    state ? store(row, *state) : result.SetNull(row);
  });
}

[[noreturn]] void FailOverflow(Type type) {
  throw Error(fmt::format("a sum overflows {}. Cast its argument to DOUBLE", type.Name()));
}

}  // namespace

Vector CountsOver(const Vector& values, Stretches stretches) {
  Vector counts({TypeId::kBigInt}, stretches.size());
  SlidingFold fold(
      int64_t{}, [&](size_t row) -> int64_t { return values.IsNull(row) ? 0 : 1; }, std::plus());
  PacedFor(stretches.size(), [&](size_t row) {
    const Stretch stretch = stretches[row];
    counts.integers[row] = values.valid.empty() ? stretch.end - stretch.begin : fold.Of(stretch);
  });
  return counts;
}

Vector SumsOver(const Vector& values, Stretches stretches, Type type) {
  Vector sums(type, stretches.size());
  if (IsReal(type)) {
    Fold<double>(
        values, stretches, sums, [&](size_t row) { return values.reals[row]; }, std::plus(),
        [&](size_t row, double sum) { sums.reals[row] = sum; });
    return sums;
  }
  const IntegerRange limits = RangeOfType(type);
  Fold<Int128>(
      values, stretches, sums, [&](size_t row) { return values.IntegerAt(row); },
      [&](Int128 a, Int128 b) {
        if (__builtin_add_overflow(a, b, &a)) FailOverflow(type);
        return a;
      },
      [&](size_t row, Int128 sum) {
        if (sum < limits.lo || sum > limits.hi) FailOverflow(type);
        sums.SetInteger(row, sum);
      });
  return sums;
}

Vector ExtremesOver(AggregateFunction function, const Vector& values, Stretches stretches) {
  Vector extremes(values.type, stretches.size());
  extremes.owners = values.owners;
  const bool is_min = function == AggregateFunction::kMin;
  VisitPhysical(values.type, [&]<typename T>(T) {
    Fold<T>(
        values, stretches, extremes, [&](size_t row) { return values.values<T>()[row]; },
        [&](const T& a, const T& b) { return SqlLess(a, b) == is_min ? a : b; },
        [&](size_t row, const T& extreme) { extremes.values<T>()[row] = extreme; });
  });
  return extremes;
}

Vector VariancesOver(AggregateFunction function, const Vector& variances, const Vector& means,
                     const Vector& counts, Stretches stretches) {
  Vector result(variances.type, stretches.size());
  Fold<Moments>(
      variances, stretches, result,
      [&](size_t row) {
        const auto count = static_cast<double>(counts.integers[row]);
        return Moments{count, means.reals[row], {0, variances.reals[row] * count}};
      },
      [](Moments a, const Moments& b) {
        a.Merge(b);
        return a;
      },
      [&](size_t row, const Moments& moments) {
        const double freedom = moments.count - (IsSampleForm(function) ? 1 : 0);
        if (freedom < 1) return result.SetNull(row);
        const double variance = moments.Scatter() / freedom;
        result.reals[row] = IsDeviation(function) ? std::sqrt(variance) : variance;
      });
  return result;
}

Vector Averages(const Vector& sums, const Vector& counts) {
  Vector averages({TypeId::kDouble}, sums.size);
  const double units = UnitsPerOne(sums.type);
  PacedFor(sums.size, [&](size_t row) {
    if (sums.IsNull(row)) return averages.SetNull(row);
    // An estimated count may be 0 beside a sum.
    const auto count = static_cast<uint64_t>(std::max<int64_t>(counts.integers[row], 1));
    averages.reals[row] = IsReal(sums.type) ? sums.reals[row] / static_cast<double>(count)
                                            : IntegerAverage(sums.IntegerAt(row), count, units);
  });
  return averages;
}

void CopyRow(const Vector& from, size_t from_row, Vector& to, size_t to_row) {
  if (from.IsNull(from_row)) return to.SetNull(to_row);
  VisitPhysical(to.type,
                [&]<typename T>(T) { to.values<T>()[to_row] = from.values<T>()[from_row]; });
}

}  // namespace circa::reports
