#include "storage/convert.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "storage/column_error.h"

namespace circa {
namespace {

bool IsWallClock(Type type) { return type.id == TypeId::kDate || type.id == TypeId::kTimestamp; }

bool AreRelated(Type a, Type b) {
  return a.id == b.id || (IsNumber(a) && IsNumber(b)) || (IsWallClock(a) && IsWallClock(b));
}

// Stored integers per unit, where related types share the unit.
Int128 Resolution(Type type) {
  constexpr int kSecondsPerDay = 86'400;
  return PowerOfTen(type.scale) * (type.id == TypeId::kTimestamp ? kSecondsPerDay : 1);
}

std::optional<Int128> Rescale(Int128 value, Int128 from, Int128 to) {
  if (from == to) return value;
  if (from > to)
    return value % (from / to) == 0 ? std::optional(value / (from / to)) : std::nullopt;
  const Int128 factor = to / from;
  if (value > kInt128Max / factor || value < kInt128Min / factor) return {};
  return value * factor;
}

// The stored integer of the `exact` type that stands for a `real`, if there is a single one.
std::optional<Int128> ToExact(double value, Type real, Type exact) {
  if (value == std::trunc(value) && std::abs(value) < 0x1p127) {
    return Rescale(static_cast<Int128>(value), 1, Resolution(exact));
  }
  // The shortest decimal that rounds to the value is the one that it was written as.
  for (int digits = 1; digits <= exact.scale; ++digits) {
    const auto power = static_cast<double>(PowerOfTen(digits));
    const double integer = std::nearbyint(value * power);
    if (std::abs(integer) < 0x1p53 && RoundTo(real, integer / power) == value) {
      return Rescale(static_cast<Int128>(integer), PowerOfTen(digits), Resolution(exact));
    }
  }
  return {};
}

bool ConvertRow(const Vector& from, size_t row, Vector& to) {
  if (IsReal(to.type) && IsReal(from.type)) {
    to.reals[row] = RoundTo(to.type, from.reals[row]);
    return to.reals[row] == from.reals[row] || std::isnan(from.reals[row]);
  }
  if (IsReal(to.type)) {
    Int128 integer = from.IntegerAt(row);
    int digits = from.type.scale;
    for (; digits > 0 && integer % 10 == 0; --digits) integer /= 10;
    to.reals[row] =
        RoundTo(to.type, static_cast<double>(integer) / static_cast<double>(PowerOfTen(digits)));
    return ToExact(to.reals[row], to.type, from.type) == from.IntegerAt(row);
  }
  const std::optional<Int128> integer =
      IsReal(from.type) ? ToExact(from.reals[row], from.type, to.type)
                        : Rescale(from.IntegerAt(row), Resolution(from.type), Resolution(to.type));
  const IntegerRange range = RangeOfType(to.type);
  if (!integer || *integer < range.lo || *integer > range.hi) return false;
  to.SetInteger(row, *integer);
  return true;
}

}  // namespace

Vector ConvertLosslessly(const Vector& values, const Field& column) {
  Vector result = Vector::Repeat(Value::Null(column.type), values.size);
  const bool related = AreRelated(values.type, column.type);
  for (size_t row = 0; row < values.size; ++row) {
    if (values.IsNull(row)) continue;
    if (!related || !ConvertRow(values, row, result)) {
      const std::string example = related && IsNumber(values.type)
                                      ? fmt::format(" such as {}", values.At(row).ToDouble())
                                      : "";
      RefuseColumn(column.name,
                   fmt::format("the table stores it as {}, which cannot hold the new {} values{} "
                               "without loss. Cast them, or replace the table",
                               column.type.Name(), values.type.Name(), example));
    }
    result.valid[row] = 1;
  }
  return result;
}

}  // namespace circa
