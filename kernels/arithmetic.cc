#include "kernels/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/arithmetic.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

// Calls `store(row, a, b)` for each vector of rows.
template <typename T, typename Store>
HWY_INLINE void ForPairs(Operand<T> a, Operand<T> b, size_t rows, const Store& store) {
  const hn::ScalableTag<T> d;
  const auto same_a = hn::Set(d, a.constant);
  const auto same_b = hn::Set(d, b.constant);
  for (size_t row = 0; row < rows; row += kLanes) {
    store(row, a.values != nullptr ? hn::LoadU(d, a.values + row) : same_a,
          b.values != nullptr ? hn::LoadU(d, b.values + row) : same_b);
  }
}

// Signed lanes are plain C++ integers on some targets, where they must not overflow.
template <typename V>
HWY_INLINE auto Wrapping(V value) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return value;
  } else {
    return hn::BitCast(Words(), value);
  }
}

template <typename T>
HWY_INLINE void Apply(Arithmetic op, Operand<T> a, Operand<T> b, size_t rows, T* out) {
  const hn::ScalableTag<T> d;
  const auto run = [&](const auto& function) HWY_ATTR {
    ForPairs(a, b, rows, [&](size_t row, auto x, auto y) HWY_ATTR {
      hn::StoreU(hn::BitCast(d, function(Wrapping(x), Wrapping(y))), d, out + row);
    });
  };
  if (op == Arithmetic::kAdd) return run([](auto x, auto y) HWY_ATTR { return hn::Add(x, y); });
  if (op == Arithmetic::kSubtract)
    return run([](auto x, auto y) HWY_ATTR { return hn::Sub(x, y); });
  if (op == Arithmetic::kMultiply)
    return run([](auto x, auto y) HWY_ATTR { return hn::Mul(x, y); });
  if constexpr (hwy::IsFloat<T>()) run([](auto x, auto y) HWY_ATTR { return hn::Div(x, y); });
}

}  // namespace

void OnIntegers(Arithmetic op, Operand<int64_t> a, Operand<int64_t> b, size_t rows, int64_t* out) {
  const Integers d;
  const auto run = [&](const auto& function) HWY_ATTR {
    ForPairs(a, b, rows, [&](size_t row, auto x, auto y) HWY_ATTR {
      hn::StoreU(function(x, y), d, out + row);
    });
  };
  const auto flag = [&](auto lanes, bool wanted) HWY_ATTR {
    return hn::IfThenElse(lanes, hn::Set(d, wanted ? 1 : 0), hn::Set(d, wanted ? 0 : 1));
  };
  switch (op) {
    case Arithmetic::kDivide:
      return run([](auto x, auto y) HWY_ATTR {
        return SmallIntegerOf(hn::Trunc(hn::Div(SmallRealOf(x), SmallRealOf(y))));
      });
    case Arithmetic::kEqual:
    case Arithmetic::kNotEqual:
      return run([&](auto x, auto y)
                     HWY_ATTR { return flag(hn::Eq(x, y), op == Arithmetic::kEqual); });
    case Arithmetic::kLess:
      return run([&](auto x, auto y) HWY_ATTR { return flag(hn::Lt(x, y), true); });
    case Arithmetic::kLessEqual:
      return run([&](auto x, auto y) HWY_ATTR { return flag(hn::Lt(y, x), false); });
    case Arithmetic::kAnd:
      return run([](auto x, auto y) HWY_ATTR { return hn::And(x, y); });
    case Arithmetic::kOr:
      return run([](auto x, auto y) HWY_ATTR { return hn::Or(x, y); });
    default:
      Apply(op, a, b, rows, out);
  }
}

void OnReals(Arithmetic op, Operand<double> a, Operand<double> b, size_t rows, double* out) {
  Apply(op, a, b, rows, out);
}

void Scale(const int64_t* values, int64_t multiplier, Operand<int64_t> addend, size_t rows,
           int64_t* out) {
  const Integers d;
  const auto factor = Wrapping(hn::Set(d, multiplier));
  ForPairs<int64_t>({values}, addend, rows, [&](size_t row, auto x, auto y) HWY_ATTR {
    hn::StoreU(hn::BitCast(d, hn::Add(hn::Mul(Wrapping(x), factor), Wrapping(y))), d, out + row);
  });
}

void Convert(const int64_t* values, double divisor, size_t rows, double* out) {
  const Reals d;
  for (size_t row = 0; row < rows; row += kLanes) {
    const auto real = hn::ConvertTo(d, hn::LoadU(Integers(), values + row));
    hn::StoreU(divisor == 1 ? real : hn::Div(real, hn::Set(d, divisor)), d, out + row);
  }
}

void Fill(const int64_t* values, const uint8_t* valid, int64_t fill, size_t rows, int64_t* out) {
  const Integers d;
  Mask kept;
  MaskFromFlags(valid, rows, kept);
  for (size_t row = 0; row < rows; row += kLanes) {
    const auto value = hn::LoadU(d, values + row);
    hn::StoreU(hn::IfThenElse(LanesAt(d, &kept, row), value, hn::Set(d, fill)), d, out + row);
  }
}

void Blend(const int64_t* flags, Operand<int64_t> a, Operand<int64_t> b, size_t rows,
           int64_t* out) {
  const Integers d;
  ForPairs(a, b, rows, [&](size_t row, auto x, auto y) HWY_ATTR {
    hn::StoreU(hn::IfThenElse(hn::Eq(hn::LoadU(d, flags + row), hn::Zero(d)), y, x), d, out + row);
  });
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(OnIntegers);
HWY_EXPORT(OnReals);
HWY_EXPORT(Scale);
HWY_EXPORT(Convert);
HWY_EXPORT(Fill);
HWY_EXPORT(Blend);

void Compute(Arithmetic op, Operand<int64_t> a, Operand<int64_t> b, size_t rows, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(OnIntegers)(op, a, b, rows, out);
}

void Compute(Arithmetic op, Operand<double> a, Operand<double> b, size_t rows, double* out) {
  HWY_DYNAMIC_DISPATCH(OnReals)(op, a, b, rows, out);
}

void ScaleIntegers(const int64_t* values, int64_t multiplier, Operand<int64_t> addend, size_t rows,
                   int64_t* out) {
  HWY_DYNAMIC_DISPATCH(Scale)(values, multiplier, addend, rows, out);
}

void IntegersToReals(const int64_t* values, double divisor, size_t rows, double* out) {
  HWY_DYNAMIC_DISPATCH(Convert)(values, divisor, rows, out);
}

void FillNulls(const int64_t* values, const uint8_t* valid, int64_t fill, size_t rows,
               int64_t* out) {
  HWY_DYNAMIC_DISPATCH(Fill)(values, valid, fill, rows, out);
}

void Choose(const int64_t* flags, Operand<int64_t> a, Operand<int64_t> b, size_t rows,
            int64_t* out) {
  HWY_DYNAMIC_DISPATCH(Blend)(flags, a, b, rows, out);
}

}  // namespace circa
#endif
