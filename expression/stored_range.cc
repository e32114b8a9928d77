#include "expression/stored_range.h"

#include <algorithm>
#include <cmath>

#include "expression/function.h"

namespace circa::scalar {
namespace {

constexpr double kExact = 0x1p53;

Int128 Saturated(double whole) {
  if (std::abs(whole) < 0x1p63) return static_cast<int64_t>(whole);
  if (std::abs(whole) < 0x1p127) return static_cast<Int128>(whole);
  return whole < 0 ? kInt128Min : kInt128Max;
}

// The nearest double on the side of `toward`.
double RoundToward(Int128 value, double toward) {
  const auto narrow = static_cast<int64_t>(value);
  const double nearest = narrow == value ? static_cast<double>(narrow) : static_cast<double>(value);
  if (std::abs(nearest) < kExact) return nearest;
  const bool is_above = nearest >= 0x1p127 || Saturated(nearest) > value;
  const bool is_below = !is_above && Saturated(nearest) < value;
  return (toward < 0 ? is_above : is_below) ? std::nextafter(nearest, toward) : nearest;
}

double DivideToward(double units, double unit, double toward) {
  const double quotient = units / unit;
  const double excess = std::fma(quotient, unit, -units);
  return (toward < 0 ? excess > 0 : excess < 0) ? std::nextafter(quotient, toward) : quotient;
}

}  // namespace

Bounds StoredBounds(IntegerRange range) {
  return {RoundToward(range.lo, -kInfinity), RoundToward(range.hi, kInfinity)};
}

Bounds StoredBounds(Type type) {
  return IsReal(type) || !HasBounds(type) ? Bounds{} : StoredBounds(RangeOfType(type));
}

ValueRange StoredRange(const Value& value) {
  if (value.is_null()) return {Bounds::Empty(), true};
  if (!HasBounds(value.type())) return {{}, false};
  if (IsReal(value.type())) {
    return {Bounds::Point(std::isnan(value.real()) ? kInfinity : value.real()), false};
  }
  return {StoredBounds({value.integer(), value.integer()}), false};
}

IntegerRange IntegersIn(Bounds bounds, Type type) {
  const IntegerRange all = RangeOfType(type);
  return {std::clamp(Saturated(bounds.lo), all.lo, all.hi),
          std::clamp(Saturated(bounds.hi), all.lo, all.hi)};
}

Bounds ToStored(Bounds bounds, Type type) {
  if (IsReal(type)) return bounds;
  if (!HasBounds(type)) return {};
  if (type.id == TypeId::kDecimal && type.scale > 0) {
    const double unit = UnitsPerOne(type);
    bounds = Widen({bounds.lo * unit, bounds.hi * unit}, 0x1p-50);
  }
  if (bounds.Magnitude() >= kExact) {
    const Bounds all = StoredBounds(type);
    bounds = {all.Clamp(bounds.lo), all.Clamp(bounds.hi)};
  }
  const Bounds whole{std::ceil(bounds.lo), std::floor(bounds.hi)};
  return whole.empty() ? Bounds{whole.hi, whole.lo} : whole;
}

Bounds FromStored(Bounds bounds, Type type) {
  if (type.id != TypeId::kDecimal || type.scale == 0) return bounds;
  const double unit = UnitsPerOne(type);
  if (bounds.Magnitude() > kExact || type.scale > kExactPowersOfTen) {
    return Widen({bounds.lo / unit, bounds.hi / unit}, 0x1p-50);
  }
  return {DivideToward(bounds.lo, unit, -kInfinity), DivideToward(bounds.hi, unit, kInfinity)};
}

}  // namespace circa::scalar
