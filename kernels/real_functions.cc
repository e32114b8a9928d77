#include "kernels/real_functions.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/real_functions.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

template <typename Function>
HWY_INLINE void MapReals(const double* x, size_t rows, double* out, const Function& function) {
  const Reals d;
  size_t row = 0;
  for (; row + kLanes <= rows; row += kLanes)
    hn::StoreU(function(hn::LoadU(d, x + row)), d, out + row);
  std::array<double, kLanes> rest{};
  std::copy(x + row, x + rows, rest.data());
  hn::StoreU(function(hn::LoadU(d, rest.data())), d, rest.data());
  if (row < rows) std::memcpy(out + row, rest.data(), (rows - row) * sizeof(double));
}

void RoundOn(ToWholeBy mode, const double* values, double unit, size_t rows, double* out) {
  const Reals d;
  MapReals(values, rows, out, [&](auto x) HWY_ATTR {
    const auto scaled = hn::Mul(x, hn::Set(d, unit));
    const auto size = hn::Abs(scaled);
    // Adding and taking away 2^52 rounds to the nearest whole number. Larger ones are whole.
    const auto large = hn::Set(d, 0x1p52);
    const auto near =
        hn::IfThenElse(hn::Lt(size, large), hn::Sub(hn::Add(size, large), large), size);
    const auto one = hn::Set(d, 1);
    const auto below = hn::Sub(near, hn::IfThenElseZero(hn::Gt(near, size), one));
    const auto rest = hn::Sub(size, below);
    auto goes_up = hn::Ge(rest, hn::Set(d, mode == ToWholeBy::kRound ? 0.5 : 2));
    if (mode == ToWholeBy::kFloor || mode == ToWholeBy::kCeil) {
      const auto outward = mode == ToWholeBy::kCeil ? scaled : hn::Neg(scaled);
      goes_up = hn::And(hn::Gt(rest, hn::Zero(d)), hn::Gt(outward, hn::Zero(d)));
    }
    auto whole = hn::Add(below, hn::IfThenElseZero(goes_up, one));
    if (unit != 1) whole = hn::Div(whole, hn::Set(d, unit));
    const auto is_finite = hn::Le(whole, hn::Set(d, std::numeric_limits<double>::max()));
    return hn::IfThenElse(is_finite, hn::CopySign(whole, x), x);
  });
}

void RootsOn(const double* values, size_t rows, double* out) {
  MapReals(values, rows, out, [](auto x) HWY_ATTR { return hn::Sqrt(x); });
}

void BitsOn(const double* values, size_t rows, int64_t* out) {
  const Reals d;
  MapReals(values, rows, reinterpret_cast<double*>(out), [&](auto x) HWY_ATTR {
    const auto nan = hn::Set(d, std::numeric_limits<double>::quiet_NaN());
    const auto bits =
        hn::BitCast(Integers(), hn::IfThenElse(hn::Eq(x, x), hn::Add(x, hn::Zero(d)), nan));
    return hn::BitCast(d,
                       hn::Xor(bits, hn::Or(hn::BroadcastSignBit(bits), hn::SignBit(Integers()))));
  });
}

void CompareOn(Arithmetic op, Operand<double> a, Operand<double> b, size_t rows, int64_t* out) {
  const Reals d;
  const Integers flags;
  const bool is_equality = op == Arithmetic::kEqual || op == Arithmetic::kNotEqual;
  // a = b is neither a < b nor b < a, and a ≤ b is not b < a.
  if (op == Arithmetic::kLessEqual) std::swap(a, b);
  const int64_t if_ordered = op == Arithmetic::kLess || op == Arithmetic::kNotEqual ? 1 : 0;
  const auto less = [](auto x, auto y) HWY_ATTR { return hn::AndNot(hn::Ge(x, y), hn::Eq(x, x)); };
  for (size_t row = 0; row < rows; row += kLanes) {
    const auto x = a.values != nullptr ? hn::LoadU(d, a.values + row) : hn::Set(d, a.constant);
    const auto y = b.values != nullptr ? hn::LoadU(d, b.values + row) : hn::Set(d, b.constant);
    const auto ordered = is_equality ? hn::Or(less(x, y), less(y, x)) : less(x, y);
    hn::StoreU(hn::IfThenElse(hn::RebindMask(flags, ordered), hn::Set(flags, if_ordered),
                              hn::Set(flags, 1 - if_ordered)),
               flags, out + row);
  }
}

}  // namespace
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(RoundOn);
HWY_EXPORT(RootsOn);
HWY_EXPORT(BitsOn);
HWY_EXPORT(CompareOn);

void RoundToUnit(ToWholeBy mode, const double* x, double unit, size_t rows, double* out) {
  HWY_DYNAMIC_DISPATCH(RoundOn)(mode, x, unit, rows, out);
}

void RealsToBits(std::span<const double> x, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(BitsOn)(x.data(), x.size(), out);
}

void SquareRoots(const double* x, size_t rows, double* out) {
  HWY_DYNAMIC_DISPATCH(RootsOn)(x, rows, out);
}

void CompareReals(Arithmetic op, Operand<double> a, Operand<double> b, size_t rows, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(CompareOn)(op, a, b, rows, out);
}

}  // namespace circa
#endif
