// Whole division, remainders and bit operators.
#include <algorithm>
#include <bit>
#include <cmath>

#include "expression/coercion.h"
#include "expression/node.h"

namespace circa::scalar {
namespace {

// For a function of two exact numbers of the result's type, which must fit that type.
template <typename Operation>
void MapIntegers(Call& call, Operation operation) {
  VisitInteger(call.expression.type, [&]<typename T>(T) {
    const Fitter<T> fit(call.expression.type);
    MapRows<T, T, T>(call, [&](T a, T b) {
      const std::optional<T> result = operation(a, b);
      return result ? fit(*result) : std::nullopt;
    });
  });
}

void Quotient(Call& call) {
  const Type type = call.expression.type;
  if (IsReal(type)) {
    return MapRows<double, double, double>(call, [&](double a, double b) {
      return b == 0 ? std::nullopt : std::optional(RoundTo(type, a / b));
    });
  }
  MapIntegers(call, []<typename T>(T a, T b) -> std::optional<T> {
    T negated = 0;
    if (b == 0 || (b == -1 && __builtin_sub_overflow(0, a, &negated))) return std::nullopt;
    return b == -1 ? negated : a / b;
  });
}

void Remainder(Call& call) {
  if (IsReal(call.expression.type)) {
    return MapRows<double, double, double>(call,
                                           [](double a, double b) { return std::fmod(a, b); });
  }
  MapIntegers(call, []<typename T>(T a, T b) -> std::optional<T> {
    if (b == 0) return std::nullopt;
    return b == -1 ? 0 : a % b;
  });
}

// Decimals that are too long to meet in one type go through DOUBLE, but still refuse a zero.
void LongRemainder(Call& call) {
  MapRows<double, double, double>(call, [](double a, double b) {
    return b == 0 ? std::nullopt : std::optional(std::fmod(a, b));
  });
}

Trend QuotientTrend(const Expression& call) {
  const double divisor = call.children[1]->value.ToDouble();
  return divisor > 0 && std::isfinite(divisor) ? Trend::kRising : Trend::kUnknown;
}

Bounds QuotientRange(const Expression& call, Ranges arguments) {
  const Bounds a = arguments[0].bounds;
  const Bounds b = arguments[1].bounds;
  const Bounds quotient = Widen(a / b, 0x1p-50);
  if (IsReal(call.type)) return {RoundTo(call.type, quotient.lo), RoundTo(call.type, quotient.hi)};
  if (!b.Contains(0)) return {std::trunc(quotient.lo), std::trunc(quotient.hi)};
  return a.lo >= 0 && b.lo >= 0 ? Bounds{0, a.hi} : Bounds{-a.Magnitude(), a.Magnitude()};
}

Bounds RemainderRange(const Expression& call, Ranges arguments) {
  const Bounds a = arguments[0].bounds;
  const Bounds b = arguments[1].bounds;
  if (!a.finite() || !b.finite() || (IsReal(call.type) && b.Contains(0))) return {};
  if (a.Magnitude() < std::abs(b.Clamp(0))) return a;
  const double divisor = b.Magnitude();
  if (b.lo == b.hi && divisor > 0 && a.Magnitude() < 0x1p53 && a.lo > 0 && a.hi - a.lo < divisor) {
    const Bounds ends{std::fmod(a.lo, divisor), std::fmod(a.hi, divisor)};
    if (!ends.empty()) return ends;
  }
  const double largest =
      IsReal(call.type) || divisor > 0x1p53 ? divisor : std::max(divisor - 1, 0.0);
  return {std::clamp(a.lo, -largest, 0.0), std::clamp(a.hi, 0.0, largest)};
}

void BitAnd(Call& call) {
  MapIntegers(call, [](auto a, auto b) { return a & b; });
}
void BitOr(Call& call) {
  MapIntegers(call, [](auto a, auto b) { return a | b; });
}
void BitXor(Call& call) {
  MapIntegers(call, [](auto a, auto b) { return a ^ b; });
}

Bounds BitAndRange(const Expression& /*call*/, Ranges arguments) {
  Bounds bounds;
  for (const ValueRange& argument : arguments) {
    if (argument.bounds.lo >= 0) bounds = Intersect(bounds, {0, argument.bounds.hi});
  }
  return bounds;
}

Bounds BitOrRange(const Expression& /*call*/, Ranges arguments) {
  const Bounds both = Hull(arguments[0].bounds, arguments[1].bounds);
  return both.lo >= 0 ? Bounds{0, 2 * both.hi} : Bounds{};
}

void ShiftLeft(Call& call) {
  MapIntegers(call, []<typename T>(T a, T b) -> std::optional<T> {
    constexpr T kBits = sizeof(T) * 8 - 1;
    if (a < 0 || b < 0 || (a != 0 && (b >= kBits || a >> (kBits - b) != 0))) return std::nullopt;
    return a == 0 ? 0 : a << b;
  });
}

int BitsOf(Type type) {
  const IntegerRange range = RangeOfType(type);
  return type == kHugeInt ? 128 : std::bit_width(static_cast<uint64_t>(range.hi - range.lo));
}

void ShiftRight(Call& call) {
  const int bits = BitsOf(call.expression.type);
  MapIntegers(call, [&]<typename T>(T a, T b) -> T { return b < 0 || b >= bits ? 0 : a >> b; });
}

Bounds ShiftRightRange(const Expression& /*call*/, Ranges arguments) {
  return Hull(arguments[0].bounds, Bounds::Point(0));
}

template <typename T>
std::optional<T> Gcd(T a, T b) {
  UInt128 x = MagnitudeOf(a);
  UInt128 y = MagnitudeOf(b);
  while (y != 0) x = std::exchange(y, x % y);
  return static_cast<T>(x) < 0 ? std::nullopt : std::optional(static_cast<T>(x));
}

template <typename T>
std::optional<T> Lcm(T a, T b) {
  if (a == 0 || b == 0) return 0;
  const std::optional<T> divisor = Gcd(a, b);
  T result = 0;
  if (!divisor || __builtin_mul_overflow(MagnitudeOf(a / *divisor), MagnitudeOf(b), &result)) {
    return std::nullopt;
  }
  return result;
}

constexpr Function kQuotient{
    .name = "//",
    .kernel = Quotient,
    .trend = QuotientTrend,
    .range = QuotientRange,
    .failure = "division by zero, or overflow. NULLIF(divisor, 0) gives NULL for a zero"};
constexpr Function kRemainder{.name = "%",
                              .kernel = Remainder,
                              .range = RemainderRange,
                              .failure = "division by zero. NULLIF(divisor, 0) gives NULL instead"};
constexpr Function kLongRemainder{
    .name = "%", .kernel = LongRemainder, .range = RemainderRange, .failure = kRemainder.failure};
constexpr Function kBitAnd{.name = "&", .kernel = BitAnd, .range = BitAndRange};
constexpr Function kBitOr{.name = "|", .kernel = BitOr, .range = BitOrRange};
constexpr Function kBitXor{.name = "xor", .kernel = BitXor, .range = BitOrRange};
constexpr Function kShiftLeft{.name = "<<",
                              .kernel = ShiftLeft,
                              .failure = "an operand is negative, or the result overflows"};
constexpr Function kShiftRight{.name = ">>", .kernel = ShiftRight, .range = ShiftRightRange};

Type NumberType(const Request& request) {
  const std::optional<Type> type = NumberTypeOf(request.arguments);
  if (!type) ThrowMismatch(request);
  return *type;
}

ExpressionPtr BindQuotient(Request& request) {
  Type type = NumberType(request);
  if (type.id == TypeId::kDecimal) type = kDouble;
  return MakeCallNode(kQuotient, type, CastAll(request.arguments, type, {}));
}

ExpressionPtr BindRemainder(Request& request) {
  const Type type = NumberType(request);
  const auto is_too_long = [&](const ExpressionPtr& operand) {
    const Type given = AsDecimal(operand->type);
    return given.precision - given.scale + type.scale > kMaxPrecision;
  };
  if (type.id == TypeId::kDecimal && std::ranges::any_of(request.arguments, is_too_long)) {
    return MakeCallNode(kLongRemainder, kDouble, CastAll(request.arguments, kDouble, {}));
  }
  return MakeCallNode(kRemainder, type, CastAll(request.arguments, type, {}));
}

template <const Function& kFunction>
ExpressionPtr BindBits(Request& request) {
  const Type type = NumberType(request);
  if (!IsInteger(type)) ThrowMismatch(request);
  return MakeCallNode(kFunction, type, CastAll(request.arguments, type, {}));
}

// One operand inverts bits. Two match a regular expression.
ExpressionPtr BindTilde(Request& request) {
  if (request.arguments.size() == 2) return MakeCall("regexp_matches", request.arguments, {});
  const Type type = NumberType(request);
  if (!IsInteger(type)) ThrowMismatch(request);
  const IntegerRange range = RangeOfType(type);
  const ExpressionPtr ones = MakeConstant(Value::Integer(range.lo < 0 ? -1 : range.hi, type));
  return MakeNode(Op::kSubtract, type, {ones, MakeCast(request.arguments[0], type, {})});
}

constexpr Function kOverloads[] = {
    {"gcd", {kBigInt, kBigInt}, kBigInt, EachRow<Gcd<int64_t>>},
    {"gcd", {kHugeInt, kHugeInt}, kHugeInt, EachRow<Gcd<Int128>>},
    {"lcm", {kBigInt, kBigInt}, kBigInt, EachRow<Lcm<int64_t>>},
    {"lcm", {kHugeInt, kHugeInt}, kHugeInt, EachRow<Lcm<Int128>>},
};

constexpr Binder kBinders[] = {
    {"//", 2, 2, BindQuotient},
    {"%", 2, 2, BindRemainder},
    {"mod", 2, 2, BindRemainder},
    {"&", 2, 2, BindBits<kBitAnd>},
    {"|", 2, 2, BindBits<kBitOr>},
    {"xor", 2, 2, BindBits<kBitXor>},
    {"<<", 2, 2, BindBits<kShiftLeft>},
    {">>", 2, 2, BindBits<kShiftRight>},
    {"~", 1, 2, BindTilde},
};

}  // namespace

Family IntegerFamily() { return {kOverloads, kBinders}; }

}  // namespace circa::scalar
