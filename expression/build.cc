#include "expression/build.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/refusal.h"
#include "circa/error.h"
#include "expression/cast.h"
#include "expression/evaluate.h"
#include "expression/node.h"
#include "expression/operators.h"
#include "expression/parse.h"
#include "expression/quantile.h"
#include "expression/scanner.h"

namespace circa {
namespace scalar {
namespace {

constexpr Function kTryCast{.name = "try_cast",
                            .kernel = CastKernel,
                            .trend = CastTrend,
                            .range = CastRange,
                            .fails_to_null = true};

// All overloads of a name are in one family.
struct Definition {
  std::span<const Function> overloads;
  const Binder* binder = nullptr;
};

const Definition* FindDefinition(std::string_view name) {
  static const auto kDefinitions = [] {
    std::unordered_map<std::string_view, Definition> definitions;
    for (const Family& family :
         {ArithmeticFamily(), ComparisonFamily(), ConditionalFamily(), DateArithmeticFamily(),
          DateConstructionFamily(), DateFormatFamily(), DatePartFamily(), DateTruncationFamily(),
          IntegerFamily(), LikeFamily(), MathFamily(), RegexpFamily(), RoundingFamily(),
          TextFamily()}) {
      for (const Function& function : family.overloads) {
        definitions[function.name].overloads = family.overloads;
      }
      for (const Binder& binder : family.binders) definitions[binder.name].binder = &binder;
    }
    return definitions;
  }();
  const auto found = kDefinitions.find(name);
  return found == kDefinitions.end() ? nullptr : &found->second;
}

ExpressionPtr MakeLiteral(Value value) {
  const Type type = value.type();
  return std::make_shared<Expression>(
      Expression{.type = type, .value = std::move(value), .is_literal = true});
}

ExpressionPtr MakeIntegerLiteral(Int128 value) {
  const Int128 largest = RangeOfType(kInteger).hi;
  const Type type = value >= -largest && value <= largest ? kInteger
                    : Fitter<Int128>(kBigInt)(value)      ? kBigInt
                                                          : kHugeInt;
  return MakeLiteral(Value::Integer(value, type));
}

ExpressionPtr MakeConversion(ExpressionPtr child, Type type, const TimeZone& zone,
                             const Function* function) {
  const Type from = child->type;
  if (from == type) return child->is_literal ? MakeConstant(child->value) : child;
  if (from == Type{}) return MakeNull(type);
  if (!CanCast(from, type)) {
    throw Error(
        fmt::format("cannot cast {} to {}: there is no such conversion", from.Name(), type.Name()));
  }
  Expression cast{.op = function == nullptr ? Op::kCast : Op::kCall,
                  .type = type,
                  .children = {std::move(child)},
                  .function = function,
                  .zone = CastReadsZone(from, type) ? zone : TimeZone()};
  // A literal that is misspelt fails here, where the error gets a position.
  if (IsStringLiteral(*cast.children[0])) return MakeConstant(Evaluate(cast, {}, 1).At(0));
  return Finish(std::move(cast));
}

}  // namespace

ExpressionPtr BindOverload(const Request& request) {
  return BindOverload(request, FindDefinition(request.name)->overloads);
}

}  // namespace scalar

ExpressionPtr MakeNumberLiteral(std::string_view text) {
  const size_t point = text.find('.');
  const auto digits = static_cast<int>(std::ranges::count_if(text, scalar::IsDigit));
  const bool has_exponent = text.find_first_of("eE") != std::string_view::npos;
  if (!has_exponent && point == std::string_view::npos) {
    if (const auto value = scalar::ParseExact(text, scalar::kHugeInt)) {
      return scalar::MakeIntegerLiteral(*value);
    }
    throw Error(fmt::format(
        "{} is not an integer that HUGEINT can hold: write it as {}e0 for a DOUBLE", text, text));
  }
  Type type = scalar::kDouble;
  if (!has_exponent && digits <= scalar::kMaxPrecision) {
    const auto scale = std::ranges::count_if(text.substr(point), scalar::IsDigit);
    type = Type::Decimal(digits, static_cast<int>(scale));
  }
  return MakeCast(MakeStringLiteral(std::string(text)), type, {});
}

ExpressionPtr MakeStringLiteral(std::string text) {
  return scalar::MakeLiteral(Value::Text(std::move(text)));
}

ExpressionPtr MakeParameter(Value value) {
  if (value.is_null()) return MakeConstant(std::move(value));
  if (IsInteger(value.type())) return scalar::MakeIntegerLiteral(value.integer());
  return IsText(value.type()) ? scalar::MakeLiteral(std::move(value))
                              : MakeConstant(std::move(value));
}

ExpressionPtr MakeCast(ExpressionPtr child, Type type, const TimeZone& zone) {
  return scalar::MakeConversion(std::move(child), type, zone, nullptr);
}

ExpressionPtr MakeTryCast(ExpressionPtr child, Type type, const TimeZone& zone) {
  if (!scalar::CanCast(child->type, type)) return scalar::MakeNull(type);
  return scalar::MakeConversion(std::move(child), type, zone, &scalar::kTryCast);
}

ExpressionPtr MakeCondition(ExpressionPtr child) {
  return MakeCast(std::move(child), scalar::kBoolean, {});
}

ExpressionPtr MakeCall(std::string_view name, std::vector<ExpressionPtr> arguments,
                       const TimeZone& zone) {
  const scalar::Definition* definition = scalar::FindDefinition(name);
  if (definition == nullptr) {
    throw UnknownName(fmt::format("function \"{}\" is unknown or not supported", name));
  }
  const size_t count = arguments.size();
  scalar::Request request{name, std::move(arguments), zone};
  const scalar::Binder* binder = definition->binder;
  if (binder == nullptr) return BindOverload(request, definition->overloads);
  if (count < binder->least_arguments || count > binder->most_arguments) ThrowMismatch(request);
  return binder->bind(request);
}

bool HasFunction(std::string_view name) { return scalar::FindDefinition(name) != nullptr; }

bool CanInterpolate(Type type) { return !IsText(type) && type != scalar::kBoolean; }

TypedAggregate TypeMedian(ExpressionPtr argument) {
  const bool keeps_type = !CanInterpolate(argument->type) || scalar::IsTimestamp(argument->type);
  return TypeAggregate(
      keeps_type ? AggregateFunction::kQuantileDisc : AggregateFunction::kQuantileCont,
      std::move(argument));
}

TypedAggregate TypeAggregate(AggregateFunction function, ExpressionPtr argument) {
  using enum AggregateFunction;
  if (argument == nullptr) return {nullptr, scalar::kBigInt};
  const Type given = argument->type == Type{} ? scalar::kInteger : argument->type;
  const auto typed = [&](Type input, Type result) {
    return TypedAggregate{MakeCast(argument, input, {}), result};
  };
  if (function == kCount) {
    if (given != scalar::kInterval) return typed(given, scalar::kBigInt);
    return {MakeCall("epoch", {argument}, {}), scalar::kBigInt};
  }
  if (function == kCountDistinct || function == kTopK) {
    // The type of a list is that of its text.
    if (given != scalar::kInterval)
      return typed(given, function == kTopK ? Type{TypeId::kVarchar} : scalar::kBigInt);
    throw MissingFeature(
        "distinct values of an INTERVAL are not supported: take those of epoch(…), its seconds");
  }
  if (function == kMin || function == kMax) {
    if (given != scalar::kInterval) return typed(given, given);
    throw MissingFeature(
        "min and max of an INTERVAL are not supported: take them of epoch(…), its seconds");
  }
  if (IsQuantile(function)) {
    if (given == scalar::kInterval) {
      throw MissingFeature(
          "quantiles of an INTERVAL are not supported: take them of epoch(…), its seconds");
    }
    if (function == kQuantileDisc) return typed(given, given);
    if (!CanInterpolate(given)) {
      throw Error(
          fmt::format("cannot interpolate between {} values. Use quantile_disc", given.Name()));
    }
    if (given.id == TypeId::kDate || given.id == TypeId::kTimestamp) {
      return typed(Type::Timestamp(), Type::Timestamp());
    }
    return typed(given, IsInteger(given) ? scalar::kDouble : given);
  }
  if (function == kSum && given == scalar::kBoolean)
    return typed(scalar::kInteger, scalar::kHugeInt);
  if (!IsNumber(given)) {
    throw Error(fmt::format("cannot take the {} of {} values: it needs numbers. {}",
                            function == kSum   ? "sum"
                            : function == kAvg ? "average"
                                               : "variance or deviation",
                            given.Name(),
                            IsText(given) || given == scalar::kBoolean
                                ? "CAST them to a number type"
                                : "epoch(…) gives their seconds"));
  }
  if (IsReal(given) || (function != kSum && function != kAvg)) {
    return typed(scalar::kDouble, scalar::kDouble);
  }
  if (function == kAvg) return typed(given, scalar::kDouble);
  return typed(given, IsInteger(given) ? scalar::kHugeInt
                                       : Type::Decimal(scalar::kMaxPrecision, given.scale));
}

ExpressionPtr WithChildren(const Expression& expression, std::vector<ExpressionPtr> children) {
  Expression node = expression;
  if (children.empty()) return std::make_shared<Expression>(std::move(node));
  node.children = std::move(children);
  if (scalar::IsComparison(node.op) && scalar::IsConstant(node.children[0])) {
    std::swap(node.children[0], node.children[1]);
    node.op = scalar::Mirrored(node.op);
  }
  return scalar::Finish(std::move(node));
}

}  // namespace circa
