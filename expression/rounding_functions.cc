// round, trunc, floor and ceil. A second argument counts the digits to keep after the point.
#include <algorithm>
#include <cmath>

#include "expression/coercion.h"
#include "expression/node.h"
#include "kernels/real_functions.h"

namespace circa::scalar {
namespace {

using Mode = ToWholeBy;

template <Mode kMode>
double ToWhole(double x) {
  if (kMode == Mode::kRound) return std::round(x);
  if (kMode == Mode::kTrunc) return std::trunc(x);
  return kMode == Mode::kFloor ? std::floor(x) : std::ceil(x);
}

template <Mode kMode, typename T>
T Divide(T value, T divisor) {
  if (kMode == Mode::kRound) return DivideRounding(value, divisor);
  if (kMode == Mode::kTrunc) return value / divisor;
  return kMode == Mode::kFloor ? DivideDown(value, divisor)
                               : value / divisor + (value % divisor > 0);
}

template <Mode kMode>
void RoundReals(Call& call) {
  const Type type = call.expression.type;
  const auto in_lanes = [&](double unit) {
    RoundToUnit(kMode, call.arguments[0].values<double>(), unit, call.rows, call.results<double>());
  };
  if (call.arguments.size() == 1) return in_lanes(1);
  if (const Operand& digits = call.arguments[1];
      type == kDouble && digits.is_constant && digits.At<int64_t>(0) >= 0) {
    return in_lanes(std::pow(10.0, digits.At<int64_t>(0)));
  }
  int64_t known_digits = 0;
  double unit = 1;
  MapRows<double, double, int64_t>(call, [&](double x, int64_t digits) {
    if (digits != std::exchange(known_digits, digits)) unit = std::pow(10.0, std::abs(digits));
    const double rounded =
        digits < 0 ? ToWhole<kMode>(x / unit) * unit : ToWhole<kMode>(x * unit) / unit;
    if (std::isfinite(rounded)) return RoundTo(type, rounded);
    return kMode == Mode::kRound && digits < 0 && std::isfinite(x) ? 0.0 : x;
  });
}

template <Mode kMode, typename In, typename Out>
void RoundExact(Call& call) {
  const Type from = call.arguments[0].type;
  const Type to = call.expression.type;
  const Fitter<Out> fit(to);
  int64_t known_digits = from.scale;
  Int128 divisor = 1;
  Int128 factor = 1;
  const auto round = [&](In x, int64_t digits) -> std::optional<Out> {
    if (digits >= from.scale) return x;
    if (from.scale - digits > kMaxPrecision) return 0;
    if (digits != std::exchange(known_digits, digits)) {
      divisor = PowerOfTen(static_cast<int>(from.scale - digits));
      factor = PowerOfTen(static_cast<int>(to.scale - digits));
    }
    const Int128 quotient = divisor == static_cast<In>(divisor)
                                ? Divide<kMode>(x, static_cast<In>(divisor))
                                : Divide<kMode, Int128>(x, divisor);
    Out result = 0;
    return __builtin_mul_overflow(quotient, factor, &result) ? std::nullopt : fit(result);
  };
  MapRows<Out, In, int64_t>(call, round);
}

template <Mode kMode>
void Round(Call& call) {
  if (IsReal(call.expression.type)) return RoundReals<kMode>(call);
  if (PhysicalOf(call.arguments[0].type) == Physical::kInt128) {
    return RoundExact<kMode, Int128, Int128>(call);
  }
  VisitInteger(call.expression.type, [&]<typename T>(T) { RoundExact<kMode, int64_t, T>(call); });
}

// A real that is scaled to round it can overflow, and then takes another path.
Trend RoundingTrend(const Expression& call) {
  return IsReal(call.type) && call.children.size() == 2 ? Trend::kUnknown : Trend::kRising;
}

Bounds RoundingRange(const Expression& call, Ranges arguments) {
  const Bounds x = arguments[0].bounds;
  const double fewest_digits = arguments[1].bounds.lo;
  if (!IsReal(call.type) || x.Magnitude() > 1e300 || fewest_digits < -300) return {};
  const double unit = std::pow(10.0, -std::min(fewest_digits, 300.0));
  const Bounds near = Widen(Widen(x, 0x1p-48) + Bounds{-unit, unit}, 0x1p-48);
  return {x.lo >= 0 ? std::max(RoundTo(call.type, near.lo), 0.0) : RoundTo(call.type, near.lo),
          x.hi <= 0 ? std::min(RoundTo(call.type, near.hi), 0.0) : RoundTo(call.type, near.hi)};
}

// The type that a function takes an integer as.
Type IntegerOperand(Mode mode, Type type) {
  if (mode == Mode::kFloor || mode == Mode::kCeil) return kDouble;
  if (mode == Mode::kTrunc || RangeOfType(type).lo < 0) return type;
  return type.id == TypeId::kUBigInt ? kHugeInt : kBigInt;
}

template <Mode kMode>
ExpressionPtr BindRounding(Request& request) {
  static constexpr std::string_view kNames[] = {"round", "trunc", "floor", "ceil"};
  static constexpr Function kFunction{.name = kNames[static_cast<size_t>(kMode)],
                                      .kernel = Round<kMode>,
                                      .trend = RoundingTrend,
                                      .range = RoundingRange};
  std::optional<Type> type = NumberTypeOf(std::span(request.arguments).first(1));
  if (!type) ThrowMismatch(request);
  if (IsInteger(*type)) type = IntegerOperand(kMode, *type);
  const ExpressionPtr x = MakeCast(request.arguments[0], *type, {});
  if (request.arguments.size() == 1) {
    if (IsReal(*type)) return MakeCallNode(kFunction, *type, {x});
    request.arguments.push_back(MakeNumberLiteral("0"));
  }
  if (type->id == TypeId::kDecimal) {
    const Value digits = ConstantArgument(request, 1, kInteger, "number of digits");
    if (digits.is_null()) return MakeNull(*type);
    if (digits.integer() >= type->scale) return x;
    // With no digit after the point to give up, a carry needs one more.
    const int carry = kMode == Mode::kRound && type->scale == 0 ? 1 : 0;
    type = Type::Decimal(std::min(kMaxPrecision, type->precision + carry),
                         std::max(0, static_cast<int>(digits.integer())));
  }
  return MakeCallNode(kFunction, *type, {x, ArgumentAs(request, 1, kInteger)});
}

constexpr Binder kBinders[] = {
    {"round", 1, 2, BindRounding<Mode::kRound>},  {"trunc", 1, 2, BindRounding<Mode::kTrunc>},
    {"floor", 1, 1, BindRounding<Mode::kFloor>},  {"ceil", 1, 1, BindRounding<Mode::kCeil>},
    {"ceiling", 1, 1, BindRounding<Mode::kCeil>},
};

}  // namespace

Family RoundingFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
