// Types comparisons, BETWEEN and IN.
#include <algorithm>
#include <bit>
#include <cmath>

#include "expression/calendar.h"
#include "expression/cast.h"
#include "expression/coercion.h"
#include "expression/node.h"
#include "expression/operators.h"
#include "expression/probe.h"

namespace circa::scalar {
namespace {

Int128 IntervalLength(Int128 stored) { return Interval::Of(stored).Length(); }
constexpr Function kIntervalLength{.name = "interval_length", .kernel = EachRow<IntervalLength>};

// As `type`, in a form whose stored values compare as SQL does.
ExpressionPtr Comparable(const ExpressionPtr& operand, Type type, const TimeZone& zone) {
  ExpressionPtr converted = MakeCast(operand, type == Type{} ? kInteger : type, zone);
  return type == kInterval ? MakeCallNode(kIntervalLength, kHugeInt, {converted}) : converted;
}

// Restates "x, once converted, compares with a constant" in the type of x, so that no row needs
// converting. The values of x are numbered in order, and searched for those that convert to the
// constant.
class Preimage {
 public:
  // Null unless `converted` is a rising cast of `x`.
  static std::optional<Preimage> Of(const ExpressionPtr& x, const ExpressionPtr& converted) {
    if (converted == x || converted->op != Op::kCast || TrendOf(*converted) != Trend::kRising ||
        x->type == kHugeInt || x->type == kDouble) {
      return std::nullopt;
    }
    return Preimage(x, converted);
  }

  ExpressionPtr Compare(Op op, const Value& constant) const {
    const auto [first, end] = Find(constant);
    switch (op) {
      case Op::kLess:
        return Within(all_.lo, first - 1);
      case Op::kLessEqual:
        return Within(all_.lo, end - 1);
      case Op::kGreater:
        return Within(end, all_.hi);
      case Op::kGreaterEqual:
        return Within(first, all_.hi);
      case Op::kEqual:
        return Within(first, end - 1);
      default:
        return MakeCall("not", {Within(first, end - 1)}, {});
    }
  }

  // The values of x that equal one of `constants`. Null if several equal the same one.
  std::optional<Arguments> Matches(const Arguments& constants) const {
    Arguments matches;
    for (const ExpressionPtr& constant : constants) {
      const auto [first, end] = Find(constant->value);
      if (end > first + 1) return std::nullopt;
      if (end > first) matches.push_back(ConstantAt(first));
    }
    return matches;
  }

  // False, or NULL where x is.
  ExpressionPtr Never() const { return Test(Op::kLess, all_.lo); }

 private:
  static constexpr int32_t kFloatInfinity = 0x7f800000;  // its bits; the next number is a NaN

  Preimage(ExpressionPtr x, ExpressionPtr cast)
      : x_(std::move(x)),
        cast_(std::move(cast)),
        all_(IsReal(x_->type) ? IntegerRange{-kFloatInfinity, kFloatInfinity + 1}
                              : RangeOfType(x_->type)) {}

  static double FloatAt(Int128 number) {
    if (number > kFloatInfinity) return std::nan("");
    const auto bits = static_cast<int32_t>(number);
    return bits < 0 ? -std::bit_cast<float>(-bits) : std::bit_cast<float>(bits);
  }

  ExpressionPtr ConstantAt(Int128 number) const {
    const Type type = x_->type;
    return MakeConstant(IsReal(type) ? Value::Real(FloatAt(number), type)
                                     : Value::Integer(number, type));
  }

  // Negative if the value converts to less than the constant, and positive if to more.
  int Order(Int128 number, const Value& constant) const {
    const Probed probed = Probe(*cast_, IsReal(x_->type) ? StoredPair{.reals = {FloatAt(number)}}
                                                         : StoredPair::Of(x_->type, number, 0));
    if (probed.valid[0] == 0) return number < 0 ? -1 : 1;
    const auto order = [](auto a, auto b) { return int{SqlLess(b, a)} - int{SqlLess(a, b)}; };
    return IsReal(cast_->type) ? order(probed.values.reals[0], constant.real())
                               : order(probed.values.IntegerAt(cast_->type, 0), constant.integer());
  }

  Int128 FirstWithOrder(int least, Int128 lo, Int128 end, const Value& constant) const {
    while (lo < end) {
      const Int128 middle = lo + static_cast<Int128>((static_cast<UInt128>(end) - lo) / 2);
      if (Order(middle, constant) >= least) {
        end = middle;
      } else {
        lo = middle + 1;
      }
    }
    return lo;
  }

  // The values that convert to the constant: the first, and the one after the last.
  std::pair<Int128, Int128> Find(const Value& constant) const {
    const Int128 first = FirstWithOrder(0, all_.lo, all_.hi + 1, constant);
    const bool is_short = first >= all_.hi || Order(first + 1, constant) > 0;
    return {first, FirstWithOrder(1, first, (is_short ? std::min(first, all_.hi) : all_.hi) + 1,
                                  constant)};
  }

  ExpressionPtr Test(Op op, Int128 number) const {
    return MakeNode(op, kBoolean, {x_, ConstantAt(number)});
  }

  ExpressionPtr Within(Int128 first, Int128 last) const {
    if (first > last) return Never();
    if (first == last) return Test(Op::kEqual, first);
    if (last == all_.hi) return Test(Op::kGreaterEqual, first);
    if (first == all_.lo) return Test(Op::kLessEqual, last);
    return MakeCall("and", {Test(Op::kGreaterEqual, first), Test(Op::kLessEqual, last)}, {});
  }

  ExpressionPtr x_;
  ExpressionPtr cast_;
  IntegerRange all_;
};

ExpressionPtr CompareAs(Op op, const ExpressionPtr& left, const ExpressionPtr& right, Type type,
                        const TimeZone& zone) {
  if (IsConstant(left) && !IsConstant(right))
    return CompareAs(Mirrored(op), right, left, type, zone);
  ExpressionPtr a = Comparable(left, type, zone);
  ExpressionPtr b = Comparable(right, type, zone);
  if (IsConstant(b) && !IsNullConstant(b)) {
    if (const auto preimage = Preimage::Of(left, a)) return preimage->Compare(op, b->value);
  }
  return WithChildren({.op = op, .type = kBoolean}, {std::move(a), std::move(b)});
}

template <Op kOp>
ExpressionPtr BindComparison(Request& request) {
  const Meeting meeting = kOp <= Op::kNotEqual ? Meeting::kEquality : Meeting::kOrder;
  const Type type = CommonType(request.arguments, meeting, request.name);
  return CompareAs(kOp, request.arguments[0], request.arguments[1], type, request.zone);
}

ExpressionPtr BindBetween(Request& request) {
  const Arguments& operands = request.arguments;
  const Type type = CommonType(operands, Meeting::kOrder, request.name);
  return MakeCall("and",
                  {CompareAs(Op::kGreaterEqual, operands[0], operands[1], type, request.zone),
                   CompareAs(Op::kLessEqual, operands[0], operands[2], type, request.zone)},
                  {});
}

ExpressionPtr BindNotDistinct(Request& request) {
  const ExpressionPtr equal = MakeCall("=", request.arguments, request.zone);
  const auto is_null = [&](size_t i) { return MakeCall("is_null", {request.arguments[i]}, {}); };
  return MakeCall("coalesce", {equal, MakeCall("and", {is_null(0), is_null(1)}, {})}, {});
}

// `constants` have the type of `converted`, and none is NULL.
ExpressionPtr AmongConstants(const ExpressionPtr& x, ExpressionPtr converted, Arguments constants) {
  if (const auto preimage = Preimage::Of(x, converted)) {
    if (std::optional<Arguments> matches = preimage->Matches(constants)) {
      if (matches->empty()) return preimage->Never();
      converted = x;
      constants = std::move(*matches);
    }
  }
  const Op op = constants.size() == 1 ? Op::kEqual : Op::kIn;
  constants.insert(constants.begin(), std::move(converted));
  return MakeNode(op, kBoolean, std::move(constants));
}

ExpressionPtr BindIn(Request& request) {
  const Type type = CommonType(request.arguments, Meeting::kEquality, request.name);
  const ExpressionPtr& x = request.arguments[0];
  const ExpressionPtr converted = Comparable(x, type, request.zone);
  Arguments constants;
  Arguments tests;
  for (const ExpressionPtr& given : std::span(request.arguments).subspan(1)) {
    ExpressionPtr item = Comparable(given, type, request.zone);
    if (IsConstant(item) && !IsNullConstant(item)) {
      constants.push_back(std::move(item));
    } else {
      tests.push_back(CompareAs(Op::kEqual, x, given, type, request.zone));
    }
  }
  if (!constants.empty()) {
    tests.insert(tests.begin(), AmongConstants(x, converted, std::move(constants)));
  }
  return MakeCall("or", std::move(tests), {});
}

constexpr Binder kBinders[] = {
    {"=", 2, 2, BindComparison<Op::kEqual>},
    {"==", 2, 2, BindComparison<Op::kEqual>},
    {"<>", 2, 2, BindComparison<Op::kNotEqual>},
    {"!=", 2, 2, BindComparison<Op::kNotEqual>},
    {"<", 2, 2, BindComparison<Op::kLess>},
    {"<=", 2, 2, BindComparison<Op::kLessEqual>},
    {">", 2, 2, BindComparison<Op::kGreater>},
    {">=", 2, 2, BindComparison<Op::kGreaterEqual>},
    {"between", 3, 3, BindBetween},
    {"is_not_distinct_from", 2, 2, BindNotDistinct},
    {"in", 2, kAnyNumber, BindIn},
};

}  // namespace

Family ComparisonFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
