#include "base/bounds.h"

namespace circa {
namespace {

Bounds Span(double a, double b, double c, double d) {
  return {std::min({a, b, c, d}), std::max({a, b, c, d})};
}

}  // namespace

Bounds operator+(Bounds a, Bounds b) {
  const Bounds sum{a.lo + b.lo, a.hi + b.hi};
  return std::isnan(sum.lo) || std::isnan(sum.hi) ? Bounds{} : sum;
}

Bounds operator*(Bounds a, Bounds b) {
  if (!a.finite() || !b.finite()) return {};
  return Span(a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi);
}

Bounds operator/(Bounds a, Bounds b) {
  if (!a.finite() || !b.finite() || b.Contains(0)) return {};
  return Span(a.lo / b.lo, a.lo / b.hi, a.hi / b.lo, a.hi / b.hi);
}

Bounds Square(Bounds a) {
  const double nearest = a.Clamp(0);
  return {nearest * nearest, a.Magnitude() * a.Magnitude()};
}

}  // namespace circa
