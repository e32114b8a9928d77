#include "runtime/aggregate/group_values.h"

#include <fmt/core.h>

#include <cmath>

#include "base/paced.h"
#include "circa/error.h"
#include "kernels/reduce.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/aggregate/quantile_values.h"
#include "runtime/scan/stripes.h"
#include "stats/moments.h"

namespace circa {
namespace {

double Average(const Measure& measure, const uint64_t* group, uint64_t count, double units) {
  if (measure.sum->kind == CellKind::kRealSum) {
    return LoadCell<double>(group + measure.sum->place) / static_cast<double>(count);
  }
  return IntegerAverage(IntegerSum(*measure.sum, group), count, units);
}

double Variance(AggregateFunction function, const Moments& moments) {
  const double variance = moments.Scatter() / (moments.count - (IsSampleForm(function) ? 1 : 0));
  if (moments.count == 1) return 0;
  return IsDeviation(function) ? std::sqrt(variance) : variance;
}

Vector Extremes(const Measure& measure, const Cell& cell, const Partial& partial,
                std::span<const uint32_t> slots) {
  if (cell.kind != CellKind::kBoxed) {
    Buffer<uint64_t> bits(slots.size());
    PacedFor(slots.size(),
             [&](size_t row) { bits[row] = partial.Group(slots[row])[cell.place] ^ cell.flip; });
    return ValuesOfBits(measure, bits, partial, slots);
  }
  Vector values(measure.argument->type, slots.size());
  PacedFor(slots.size(), [&](size_t row) {
    const Boxed& box = partial.Box(slots[row], cell);
    if (std::holds_alternative<std::monostate>(box)) {
      values.SetNull(row);
    } else if (IsText(values.type)) {
      values.texts[row] = std::get<std::string_view>(box);
    } else {
      values.SetInteger(row, std::get<Int128>(box));
    }
  });
  return values;
}

}  // namespace

void RefuseSum(Type type) {
  throw Error(fmt::format("a sum overflows {}. Cast its argument to DOUBLE", type.Name()));
}

double IntegerAverage(Int128 sum, uint64_t count, double units) {
  constexpr int64_t kExact = int64_t{1} << 53;
  const double divisor = static_cast<double>(count) * units;
  if (sum > -kExact && sum < kExact && divisor < kExact) {
    return static_cast<double>(static_cast<int64_t>(sum)) / divisor;
  }
  return static_cast<double>(static_cast<long double>(sum) /
                             (static_cast<long double>(count) * units));
}

Vector ValuesOfBits(const Measure& measure, std::span<const uint64_t> bits, const Partial& partial,
                    std::span<const uint32_t> slots) {
  Vector values(measure.argument->type, slots.size());
  Buffer<uint64_t> ordinals(measure.domain != nullptr ? slots.size() : 0);
  PacedFor(slots.size(), [&](size_t row) {
    const bool is_null = partial.Group(slots[row])[measure.count.place] == 0;
    const int64_t integer = IntegerOfOrderedBits(bits[row]);
    if (measure.domain != nullptr) {
      ordinals[row] = is_null ? measure.domain->size() : integer;
    } else if (is_null) {
      values.SetNull(row);
    } else if (IsReal(values.type)) {
      values.reals[row] = FromOrderedBits(bits[row]);
    } else {
      values.SetInteger(row, integer);
    }
  });
  return measure.domain != nullptr ? measure.domain->Values(ordinals) : std::move(values);
}

std::vector<Vector> KeyValues(const AggregatePlan& plan, const Partial& partial,
                              std::span<const uint32_t> slots) {
  if (!plan.grouping.is_packed) {
    auto keys = PacedZeros<std::string_view>(slots.size());
    PacedFor(slots.size(), [&](size_t row) { keys[row] = partial.index().BytesKey(slots[row]); });
    return ReadKeys(plan.grouping, plan.program, std::move(keys));
  }
  std::vector<Vector> columns;
  Buffer<uint64_t> ids(slots.size());
  for (const GroupKey& key : plan.grouping.keys) {
    PacedFor(slots.size(),
             [&](size_t row) { ids[row] = key.IdIn(partial.index().PackedKey(slots[row])); });
    columns.push_back(key.Decode(ids));
  }
  return columns;
}

Vector AggregateValues(const AggregatePlan& plan, size_t aggregate, const Partial& partial,
                       std::span<const uint32_t> slots) {
  const AggregateFunction function = plan.query.aggregates[aggregate].function;
  const Type type = plan.query.aggregates[aggregate].type;
  const Measure& measure = plan.measures.list[plan.measures.of_aggregate[aggregate]];
  if (function == AggregateFunction::kMin) return Extremes(measure, *measure.min, partial, slots);
  if (function == AggregateFunction::kMax) return Extremes(measure, *measure.max, partial, slots);
  if (measure.quantile) return QuantileValues(plan, aggregate, partial, slots);

  Vector values(type, slots.size());
  if (IsDistinct(function)) {
    const std::vector<uint64_t> counts =
        partial.Distinct(plan.measures.distinct_of[aggregate]).Count(partial.index(), slots);
    PacedFor(slots.size(), [&](size_t row) { values.SetInteger(row, counts[row]); });
    return values;
  }
  const auto fill = [&](uint64_t fewest, const auto& set) {
    PacedFor(slots.size(), [&](size_t row) {
      const uint64_t* group = partial.Group(slots[row]);
      const uint64_t count = group[measure.count.place];
      count < fewest ? values.SetNull(row) : set(row, group, count);
    });
  };
  if (function == AggregateFunction::kCount) {
    fill(0, [&](size_t row, const uint64_t*, uint64_t count) { values.SetInteger(row, count); });
  } else if (function == AggregateFunction::kAvg) {
    const double units = UnitsPerOne(measure.argument->type);
    fill(1, [&](size_t row, const uint64_t* group, uint64_t count) {
      values.reals[row] = Average(measure, group, count, units);
    });
  } else if (function != AggregateFunction::kSum) {
    fill(IsSampleForm(function) ? 2 : 1, [&](size_t row, const uint64_t* group, uint64_t) {
      values.reals[row] = Variance(function, LoadCell<Moments>(group + measure.moments->place));
    });
  } else if (IsReal(type)) {
    fill(1, [&](size_t row, const uint64_t* group, uint64_t) {
      values.reals[row] = LoadCell<double>(group + measure.sum->place);
    });
  } else {
    const IntegerRange limits = RangeOfType(type);
    fill(1, [&](size_t row, const uint64_t* group, uint64_t) {
      const Int128 sum = IntegerSum(*measure.sum, group);
      if (sum < limits.lo || sum > limits.hi) RefuseSum(type);
      values.SetInteger(row, sum);
    });
  }
  return values;
}

std::vector<Vector> GroupValues(const AggregatePlan& plan, const Partial& partial,
                                std::span<const uint32_t> slots) {
  const size_t keys = plan.grouping.keys.size();
  std::vector<Vector> columns(keys + plan.query.aggregates.size());
  const auto fill = [&](size_t part) {
    if (part == 0) {
      std::ranges::move(KeyValues(plan, partial, slots), columns.begin());
    } else {
      columns[keys + part - 1] = AggregateValues(plan, part - 1, partial, slots);
    }
  };
  const size_t parts = 1 + plan.query.aggregates.size();
  if (StripesForRows(slots.size()) > 1) {
    ForEachInParallel(parts, fill);
  } else {
    for (size_t part = 0; part < parts; ++part) fill(part);
  }
  return columns;
}

}  // namespace circa
