// Functions of real numbers. Outside its domain a function gives NaN or an infinity, not an error.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "expression/coercion.h"
#include "expression/node.h"
#include "kernels/real_functions.h"
#include "kernels/waves.h"

namespace circa::scalar {
namespace {

using std::numbers::pi;

template <double (*kFunction)(double)>
constexpr Function Real(std::string_view name, Trend (*trend)(const Expression&) = nullptr,
                        Bounds (*range)(const Expression&, Ranges) = nullptr) {
  return {name, {kDouble}, kDouble, EachRow<kFunction>, trend, range};
}

double Ln(double x) { return x < 0 ? std::nan("") : std::log(x); }
double Log10(double x) { return x < 0 ? std::nan("") : std::log10(x); }
double Log(double base, double x) { return Log10(x) / Log10(base); }
double Power(double x, double y) { return std::pow(x, y); }
double Atan2(double y, double x) { return std::atan2(y, x); }
double Cot(double x) { return 1 / std::tan(x); }
double Degrees(double x) { return x * (180 / pi); }
double Radians(double x) { return x * (pi / 180); }
double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}
bool IsNan(double x) { return std::isnan(x); }
bool IsInfinite(double x) { return std::isinf(x); }
bool IsFinite(double x) { return std::isfinite(x); }

// The C library's results are within a few units of the last place.
Bounds WithRoundingError(Bounds exact) {
  return Widen(exact, 0x1p-48) + Bounds{-0x1p-1070, 0x1p-1070};
}

Bounds Magnitudes(Bounds x) { return {std::abs(x.Clamp(0)), x.Magnitude()}; }

Bounds WaveRange(const Expression& /*call*/, Ranges arguments) {
  return arguments[0].bounds.finite() ? Bounds{-1, 1} : Bounds{};
}

Bounds AcosRange(const Expression& /*call*/, Ranges arguments) {
  const Bounds x = arguments[0].bounds;
  return x.Magnitude() <= 1 ? WithRoundingError({std::acos(x.hi), std::acos(x.lo)}) : Bounds{};
}

Bounds CoshRange(const Expression& /*call*/, Ranges arguments) {
  const Bounds x = Magnitudes(arguments[0].bounds);
  return Widen({std::cosh(std::min(x.lo, 700.0)), std::cosh(x.hi)}, 0x1p-48);
}

Bounds Atan2Range(const Expression& /*call*/, Ranges arguments) {
  const bool has_nan = std::max(arguments[0].bounds.hi, arguments[1].bounds.hi) == kInfinity;
  return has_nan ? Bounds{} : WithRoundingError({-pi, pi});
}

Bounds PowerRange(const Expression& /*call*/, Ranges arguments) {
  Bounds x = arguments[0].bounds;
  const Bounds y = arguments[1].bounds;
  if (!x.finite() || !y.finite()) return {};
  const bool is_whole = y.lo == y.hi && y.lo >= 0 && y.lo == std::floor(y.lo);
  if (is_whole && std::fmod(y.lo, 2) == 0) x = Magnitudes(x);
  if (!is_whole && (x.lo < 0 || (x.lo == 0 && y.lo < 0))) return {};
  // What is left is monotone in each argument, so the extremes are at the corners.
  const auto [lo, hi] = std::minmax(
      {std::pow(x.lo, y.lo), std::pow(x.lo, y.hi), std::pow(x.hi, y.lo), std::pow(x.hi, y.hi)});
  constexpr double kLargest = std::numeric_limits<double>::max();
  const Bounds power = WithRoundingError({std::min(lo, kLargest), std::max(hi, -kLargest)});
  return {x.lo >= 0 ? std::max(power.lo, 0.0) : power.lo, power.hi};
}

template <bool kIfFinite>
Bounds FinitenessRange(const Expression& /*call*/, Ranges arguments) {
  return arguments[0].bounds.finite() ? Bounds::Point(kIfFinite ? 1 : 0) : Bounds{};
}

void Sqrt(Call& call) {
  SquareRoots(call.arguments[0].values<double>(), call.rows, call.results<double>());
}

template <Wave kWave>
void WaveKernel(Call& call) {
  ComputeWave(kWave, {call.arguments[0].values<double>(), call.rows}, call.results<double>());
}

void Abs(Call& call) {
  const Type type = call.expression.type;
  if (IsReal(type)) return MapRows<double, double>(call, [](double x) { return std::abs(x); });
  VisitInteger(type, [&]<typename T>(T) {
    const Fitter<T> fit(type);
    MapRows<T, T>(call, [&](T x) {
      T negated = 0;
      return __builtin_sub_overflow(0, x, &negated) ? std::nullopt : fit(std::max(x, negated));
    });
  });
}

Bounds AbsRange(const Expression& /*call*/, Ranges arguments) {
  return Magnitudes(arguments[0].bounds);
}

template <typename T>
int64_t SignOf(T x) {
  return int64_t{x > 0} - int64_t{x < 0};
}

void Sign(Call& call) {
  const Type type = call.arguments[0].type;
  if (IsReal(type)) return EachRow<SignOf<double>>(call);
  VisitInteger(type, [&]<typename T>(T) { EachRow<SignOf<T>>(call); });
}

Bounds SignRange(const Expression& /*call*/, Ranges arguments) {
  const Bounds x = arguments[0].bounds;
  const Bounds signs{static_cast<double>(SignOf(x.lo)), static_cast<double>(SignOf(x.hi))};
  return x.hi == kInfinity ? Hull(signs, Bounds::Point(0)) : signs;  // the sign of NaN is 0
}

constexpr Function kAbs{.name = "abs", .kernel = Abs, .range = AbsRange};
constexpr Function kSign{.name = "sign", .result = kTinyInt, .kernel = Sign, .range = SignRange};

template <const Function& kFunction>
ExpressionPtr BindAnyNumber(Request& request) {
  const std::optional<Type> type = NumberTypeOf(request.arguments);
  if (!type) ThrowMismatch(request);
  return MakeCallNode(kFunction, kFunction.result == Type{} ? *type : kFunction.result,
                      CastAll(request.arguments, *type, {}));
}

ExpressionPtr BindPi(Request& /*request*/) { return MakeConstant(Value::Real(pi)); }

constexpr Function kOverloads[] = {
    {"sqrt", {kDouble}, kDouble, Sqrt, NearlyRising},
    Real<std::cbrt>("cbrt", NearlyRising),
    Real<std::exp>("exp", NearlyRising),
    Real<Ln>("ln", NearlyRising),
    Real<Log10>("log", NearlyRising),
    Real<Log10>("log10", NearlyRising),
    Real<std::log2>("log2", NearlyRising),
    {"sin", {kDouble}, kDouble, WaveKernel<Wave::kSine>, nullptr, WaveRange},
    {"cos", {kDouble}, kDouble, WaveKernel<Wave::kCosine>, nullptr, WaveRange},
    Real<std::tan>("tan"),
    Real<Cot>("cot"),
    Real<std::asin>("asin", NearlyRising),
    Real<std::acos>("acos", nullptr, AcosRange),
    Real<std::atan>("atan", NearlyRising),
    Real<std::sinh>("sinh", NearlyRising),
    Real<std::cosh>("cosh", nullptr, CoshRange),
    Real<std::tanh>("tanh", NearlyRising),
    Real<std::asinh>("asinh", NearlyRising),
    Real<std::acosh>("acosh", NearlyRising),
    Real<std::atanh>("atanh", NearlyRising),
    Real<Degrees>("degrees", Rising),
    Real<Radians>("radians", Rising),
    Real<std::tgamma>("gamma"),
    Real<LogGamma>("lgamma"),
    {"log", {kDouble, kDouble}, kDouble, EachRow<Log>},
    {"pow", {kDouble, kDouble}, kDouble, EachRow<Power>, nullptr, PowerRange},
    {"atan2", {kDouble, kDouble}, kDouble, EachRow<Atan2>, nullptr, Atan2Range},
    {"isnan", {kDouble}, kBoolean, EachRow<IsNan>, nullptr, FinitenessRange<false>},
    {"isinf", {kDouble}, kBoolean, EachRow<IsInfinite>, nullptr, FinitenessRange<false>},
    {"isfinite", {kDouble}, kBoolean, EachRow<IsFinite>, nullptr, FinitenessRange<true>},
};

constexpr std::string_view kPow = "pow";

constexpr Binder kBinders[] = {
    {"abs", 1, 1, BindAnyNumber<kAbs>},   {"@", 1, 1, BindAnyNumber<kAbs>},
    {"sign", 1, 1, BindAnyNumber<kSign>}, {"pi", 0, 0, BindPi},
    {"power", 2, 2, BindAs<kPow>},        {"^", 2, 2, BindAs<kPow>},
    {"**", 2, 2, BindAs<kPow>},
};

}  // namespace

Family MathFamily() { return {kOverloads, kBinders}; }

}  // namespace circa::scalar
