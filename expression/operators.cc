#include "expression/operators.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace circa::scalar {
namespace {

// Computes every row, live or not, in loops that hold no branch.
template <typename Out, typename In, typename RowFunction>
void MapPairs(const Call& call, const Operand& left, const Operand& right, RowFunction&& function) {
  Out* __restrict results = call.results<Out>();
  const In* a = left.values<In>();
  const In* b = right.values<In>();
  const size_t rows = call.rows;
  if (right.is_constant) {
    const In constant = *b;
    for (size_t row = 0; row < rows; ++row) results[row] = function(a[row], constant);
  } else if (left.is_constant) {
    const In constant = *a;
    for (size_t row = 0; row < rows; ++row) results[row] = function(constant, b[row]);
  } else {
    for (size_t row = 0; row < rows; ++row) results[row] = function(a[row], b[row]);
  }
}

void RealArithmetic(Call& call) {
  const auto map = [&](auto function) {
    MapPairs<double, double>(call, call.arguments.front(), call.arguments.back(), function);
  };
  switch (call.expression.op) {
    case Op::kAdd:
      map(std::plus());
      break;
    case Op::kSubtract:
      map(std::minus());
      break;
    case Op::kMultiply:
      map(std::multiplies());
      break;
    case Op::kDivide:
      map(std::divides());
      break;
    default:
      map([](double value, double /*same*/) { return -value; });
  }
  if (call.expression.type.id != TypeId::kFloat) return;
  // A double has so many more digits that rounding twice gives what float arithmetic would.
  auto* results = call.results<double>();
  for (size_t row = 0; row < call.rows; ++row) results[row] = RoundToFloat(results[row]);
}

// Computes with wrapping. Returns false if some row, perhaps one that is not live, may overflow.
bool TryNarrowArithmetic(const Call& call) {
  constexpr Int128 kSafe = Int128{1} << 61;
  const IntegerRange range = RangeOfType(call.expression.type);
  const auto lo = static_cast<uint64_t>(std::max(range.lo, -kSafe));
  const auto hi = static_cast<uint64_t>(std::min(range.hi, kSafe));
  uint64_t trouble = 0;  // in its top bit
  const auto check = [&](uint64_t result, uint64_t wrapped) {
    trouble |= wrapped | (result - lo) | (hi - result);
    return result;
  };
  const auto map = [&](auto function) {
    MapPairs<uint64_t, uint64_t>(call, call.arguments.front(), call.arguments.back(), function);
  };
  switch (call.expression.op) {
    case Op::kAdd:
      map([&](uint64_t a, uint64_t b) { return check(a + b, (a ^ (a + b)) & (b ^ (a + b))); });
      break;
    case Op::kSubtract:
      map([&](uint64_t a, uint64_t b) { return check(a - b, (a ^ b) & (a ^ (a - b))); });
      break;
    case Op::kMultiply:
      map([&](int64_t a, int64_t b) {
        int64_t product = 0;
        const bool wrapped = __builtin_mul_overflow(a, b, &product);
        return check(product, wrapped ? ~uint64_t{0} : 0);
      });
      break;
    default:
      map([&](uint64_t a, uint64_t /*same*/) { return check(-a, 0); });
  }
  return trouble >> 63 == 0;
}

template <typename Out, typename Left, typename Right>
void CheckedArithmetic(Call& call) {
  const Fitter<Out> fit(call.expression.type);
  const auto map = [&](auto wraps) {
    MapRows<Out, Left, Right>(call, [fit, wraps](Left a, Right b) {
      Out result = 0;
      return wraps(a, b, &result) ? std::nullopt : fit(result);
    });
  };
  if (call.expression.op == Op::kMultiply) {
    map([](Left a, Right b, Out* out) { return __builtin_mul_overflow(a, b, out); });
  } else if (call.expression.op == Op::kAdd) {
    map([](Left a, Right b, Out* out) { return __builtin_add_overflow(a, b, out); });
  } else {
    map([](Left a, Right b, Out* out) { return __builtin_sub_overflow(a, b, out); });
  }
}

template <typename T>
void CheckedNegation(Call& call) {
  const Fitter<T> fit(call.expression.type);
  MapRows<T, T>(call, [&](Int128 a) { return a == kInt128Min ? std::nullopt : fit(-a); });
}

template <typename T>
bool SqlEqual(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return (a == b) | (std::isnan(a) & std::isnan(b));
  } else if constexpr (std::is_same_v<T, Text>) {
    return SameText(a, b);
  } else {
    return a == b;
  }
}

template <typename T>
bool LessWithoutBranch(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return !(a >= b) & !std::isnan(a);
  } else {
    return SqlLess(a, b);
  }
}

template <typename T>
void Compare(Call& call) {
  const Op op = call.expression.op;
  const bool inverted = op == Op::kNotEqual || op == Op::kLessEqual || op == Op::kGreaterEqual;
  const auto map = [&](auto test) {
    const auto answer = [=](T a, T b) -> int64_t { return test(a, b) != inverted; };
    if constexpr (std::is_same_v<T, Text>) {
      MapRows<int64_t, T, T>(call, answer);
    } else {
      MapPairs<int64_t, T>(call, call.arguments[0], call.arguments[1], answer);
    }
  };
  if (op == Op::kEqual || op == Op::kNotEqual) {
    map([](T a, T b) { return SqlEqual(a, b); });
  } else if (op == Op::kLess || op == Op::kGreaterEqual) {
    map([](T a, T b) { return LessWithoutBranch(a, b); });
  } else {
    map([](T a, T b) { return LessWithoutBranch(b, a); });
  }
}

// A binary search whose steps do not depend on the value, so that none is mispredicted.
template <typename T>
bool SortedContains(const Buffer<T>& items, T value) {
  const T* first = items.data();
  for (size_t count = items.size(); count > 1; count -= count / 2) {
    first += LessWithoutBranch(value, first[count / 2]) ? 0 : count / 2;
  }
  return SqlEqual(*first, value);
}

}  // namespace

Op Opposite(Op op) {
  constexpr Op kOpposites[] = {Op::kNotEqual, Op::kEqual,     Op::kGreaterEqual,
                               Op::kGreater,  Op::kLessEqual, Op::kLess};
  return kOpposites[static_cast<int>(op) - static_cast<int>(Op::kEqual)];
}

Op Mirrored(Op op) {
  constexpr Op kMirrors[] = {Op::kEqual,        Op::kNotEqual, Op::kGreater,
                             Op::kGreaterEqual, Op::kLess,     Op::kLessEqual};
  return kMirrors[static_cast<int>(op) - static_cast<int>(Op::kEqual)];
}

void ArithmeticKernel(Call& call) {
  const Type type = call.expression.type;
  if (IsReal(type)) return RealArithmetic(call);
  const bool is_narrow = PhysicalOf(type) == Physical::kInt64;
  if (is_narrow && TryNarrowArithmetic(call)) return;
  if (call.expression.op == Op::kNegate) {
    return VisitInteger(type, [&]<typename T>(T) { CheckedNegation<T>(call); });
  }
  if (is_narrow) return CheckedArithmetic<int64_t, int64_t, int64_t>(call);
  VisitInteger(call.arguments[0].type, [&]<typename Left>(Left) {
    VisitInteger(call.arguments[1].type,
                 [&]<typename Right>(Right) { CheckedArithmetic<Int128, Left, Right>(call); });
  });
}

void ComparisonKernel(Call& call) {
  VisitPhysical(call.arguments[0].type, [&]<typename T>(T) { Compare<T>(call); });
}

void NotKernel(Call& call) {
  const auto* values = call.arguments[0].values<int64_t>();
  std::transform(values, values + call.rows, call.results<int64_t>(),
                 [](int64_t value) { return value ^ 1; });
}

std::shared_ptr<const Vector> PrepareIn(const Expression& in) {
  auto items = std::make_shared<Vector>(in.children[0]->type, in.children.size() - 1);
  VisitPhysical(items->type, [&]<typename T>(T) {
    Buffer<T>& values = items->values<T>();
    for (size_t i = 0; i < values.size(); ++i) values[i] = StoredAs<T>(in.children[i + 1]->value);
    std::sort(values.begin(), values.end(), SqlLess<T>);
  });
  items->OwnTexts();
  return items;
}

void InKernel(Call& call) {
  const auto* items = call.prepared<Vector>();
  const auto made_now = items == nullptr ? PrepareIn(call.expression) : nullptr;
  if (items == nullptr) items = made_now.get();
  VisitPhysical(items->type, [&]<typename T>(T) {
    MapRows<int64_t, T>(call, [&](T value) { return SortedContains(items->values<T>(), value); });
  });
}

}  // namespace circa::scalar
