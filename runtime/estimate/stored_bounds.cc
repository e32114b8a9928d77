#include "runtime/estimate/stored_bounds.h"

#include <algorithm>
#include <cmath>

namespace circa {
namespace {

// The nearest value of the type that is not beyond `stored`, seen from `side` (an infinity).
double RoundToward(double stored, double side, Type type) {
  if (type.id == TypeId::kDouble) return stored;
  if (type.id != TypeId::kFloat) return side > 0 ? std::ceil(stored) : std::floor(stored);
  const auto nearest = static_cast<float>(RoundToFloat(stored));
  const bool beyond = side > 0 ? nearest < stored : nearest > stored;
  return beyond ? std::nextafter(nearest, static_cast<float>(side)) : nearest;
}

Bounds Inward(Bounds stored, Type type) {
  return {RoundToward(stored.lo, kInfinity, type), RoundToward(stored.hi, -kInfinity, type)};
}

}  // namespace

Bounds StoredBounds(Bounds bounds, Type type) {
  const double units = UnitsPerOne(type);
  if (units != 1) bounds = Widen({bounds.lo * units, bounds.hi * units}, 1e-15);
  const Bounds stored = Inward(bounds, type);
  return stored.empty() ? Bounds{stored.hi, stored.lo} : stored;
}

Bounds StoredAnswers(Bounds bounds, Type type, Tolerance tolerance) {
  tolerance.absolute *= UnitsPerOne(type);
  return Inward(
      AcceptableAnswers(StoredBounds(bounds, type), IsNumber(type) ? tolerance : Tolerance{}),
      type);
}

bool IsPrecise(const ValueRange& range, Type type, Tolerance tolerance) {
  if (range.bounds.empty()) return true;
  return !range.may_be_null && HasBounds(type) &&
         !StoredAnswers(range.bounds, type, tolerance).empty();
}

double LeastMagnitude(const ValueRange& range) {
  return !range.may_be_null && range.bounds.finite() ? std::abs(range.bounds.Clamp(0)) : 0;
}

Tolerance ToleranceFor(const ErrorBudget& error, double largest) {
  return {std::max(error.relative, error.of_max), std::max(error.absolute, error.of_max * largest)};
}

Bounds UnlessOverflowing(Bounds bounds, Type type) {
  if (IsReal(type)) return bounds;
  const double largest = static_cast<double>(RangeOfType(type).hi) / UnitsPerOne(type);
  return bounds.Magnitude() < largest * (1 - 1e-9) ? bounds : Bounds{};
}

void SetStored(Vector& vector, size_t row, double stored) {
  if (!vector.valid.empty()) vector.valid[row] = 1;
  if (IsReal(vector.type)) {
    vector.reals[row] = RoundTo(vector.type, stored);
    return;
  }
  const IntegerRange range = RangeOfType(vector.type);
  Int128 integer = stored < 0 ? range.lo : range.hi;
  if (std::abs(stored) < 0x1p127) integer = static_cast<Int128>(std::round(stored));
  vector.SetInteger(row, std::clamp(integer, range.lo, range.hi));
}

double StoredAt(const Vector& vector, size_t row) {
  return IsReal(vector.type) ? vector.reals[row] : static_cast<double>(vector.IntegerAt(row));
}

}  // namespace circa
