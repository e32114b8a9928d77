#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace circa {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A closed interval that contains a number. The default says nothing. An upper limit of infinity
// also admits NaN, which sorts last. Limits are never NaN; lo > hi means that there is no number.
struct Bounds {
  double lo = -kInfinity;
  double hi = kInfinity;

  static constexpr Bounds Point(double value) { return {value, value}; }
  static constexpr Bounds Empty() { return {kInfinity, -kInfinity}; }

  bool empty() const { return lo > hi; }
  bool finite() const { return std::isfinite(lo) && std::isfinite(hi); }
  bool Contains(double value) const { return lo <= value && value <= hi; }
  double Clamp(double value) const { return std::min(std::max(value, lo), hi); }
  double Magnitude() const { return std::max(std::abs(lo), std::abs(hi)); }

  bool operator==(const Bounds&) const = default;
};

inline Bounds Hull(Bounds a, Bounds b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }
inline Bounds Intersect(Bounds a, Bounds b) { return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)}; }

// Interval arithmetic on non-empty bounds. Rounding is monotone, so the result contains what the
// same operation on doubles gives for any operands inside. Where that can be NaN, it says nothing.
Bounds operator+(Bounds a, Bounds b);
Bounds operator*(Bounds a, Bounds b);
Bounds operator/(Bounds a, Bounds b);
inline Bounds operator-(Bounds a) { return a.hi == kInfinity ? Bounds{} : Bounds{-a.hi, -a.lo}; }
inline Bounds operator-(Bounds a, Bounds b) { return a + -b; }
Bounds Square(Bounds a);

// Moves each limit outward by `share` of its magnitude, to cover rounding.
inline Bounds Widen(Bounds a, double share) {
  if (a.empty()) return a;
  return {std::isfinite(a.lo) ? a.lo - std::abs(a.lo) * share : a.lo,
          std::isfinite(a.hi) ? a.hi + std::abs(a.hi) * share : a.hi};
}

}  // namespace circa
