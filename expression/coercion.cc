#include "expression/coercion.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "expression/cast.h"
#include "expression/node.h"

namespace circa::scalar {
namespace {

bool Holds(Type outer, IntegerRange inner) {
  const IntegerRange range = RangeOfType(outer);
  return range.lo <= inner.lo && inner.hi <= range.hi;
}

bool IsLiteralThatFits(const Expression& operand, Type type) {
  return operand.is_literal && IsInteger(operand.type) && IsInteger(type) &&
         Holds(type, {operand.value.integer(), operand.value.integer()});
}

bool ConvertsImplicitly(Type from, Type to) {
  if (IsInteger(from) && IsInteger(to)) return Holds(to, RangeOfType(from));
  if (IsNumber(from)) return to == kDouble || (to == kFloat && from != kDouble);
  if (from == kDate) return IsTimestamp(to);
  if (from.id == TypeId::kTimestamp && to.id == TypeId::kTimestampTz) return from.scale <= 6;
  return from.id == to.id && to.scale >= 6;
}

// Lower is better.
int RankOf(Type type) {
  constexpr Type kPreferred[] = {kBigInt,    kInteger,     kHugeInt,     kDouble,
                                 kTimestamp, kTimestampNs, kTimestampTz, kTimestampTzNs};
  return static_cast<int>(std::ranges::find(kPreferred, type) - std::begin(kPreferred));
}

Type CommonInteger(Type a, Type b, Meeting meeting) {
  if (Holds(a, RangeOfType(b))) return a;
  if (Holds(b, RangeOfType(a))) return b;
  for (const Type type : {Type{TypeId::kSmallInt}, kInteger, kBigInt}) {
    if (meeting == Meeting::kArithmetic && type != kBigInt) continue;
    if (Holds(type, RangeOfType(a)) && Holds(type, RangeOfType(b))) return type;
  }
  return kHugeInt;
}

Type CommonDecimal(Type a, Type b, Meeting meeting) {
  const Type x = AsDecimal(a);
  const Type y = AsDecimal(b);
  const int whole = std::max(x.precision - x.scale, y.precision - y.scale);
  int scale = std::max(x.scale, y.scale);
  if (meeting == Meeting::kResult && a.id == b.id) scale = std::min(scale, kMaxPrecision - whole);
  return Type::Decimal(std::min(whole + scale, kMaxPrecision), scale);
}

std::optional<Type> CommonTimestamp(Type a, Type b) {
  if (a == kDate || b == kDate) return a == kDate ? b : a;
  const Type common{std::max(a.id, b.id), 0, std::max(a.scale, b.scale)};
  if (a.id != b.id && (a == kTimestampNs || b == kTimestampNs) && a.scale != b.scale) {
    return std::nullopt;
  }
  return common;
}

std::optional<Type> Meet(const Expression& left, const Expression& right, Meeting meeting) {
  const Type a = left.type;
  const Type b = right.type;
  if (a == b || b == Type{}) return a;
  if (a == Type{} || IsStringLiteral(left)) return b;
  if (IsStringLiteral(right)) return a;
  if (!right.is_literal && IsLiteralThatFits(left, b)) return b;
  if (!left.is_literal && IsLiteralThatFits(right, a)) return a;
  if (IsNumber(a) && IsNumber(b)) {
    if (IsReal(a) || IsReal(b)) return a == kDouble || b == kDouble ? kDouble : kFloat;
    return IsInteger(a) && IsInteger(b) ? CommonInteger(a, b, meeting)
                                        : CommonDecimal(a, b, meeting);
  }
  if (meeting == Meeting::kArithmetic) return std::nullopt;
  if (HasDate(a) && HasDate(b)) return CommonTimestamp(a, b);
  if (a.id == b.id) return a.scale > b.scale ? a : b;
  const bool is_equality = meeting == Meeting::kEquality;
  if (is_equality && (IsText(a) || IsText(b))) return IsText(a) ? b : a;
  const Type other = a == kBoolean ? b : b == kBoolean ? a : Type{};
  return IsInteger(other) || (is_equality && IsNumber(other)) ? std::optional(other) : std::nullopt;
}

}  // namespace

std::optional<int> ImplicitCost(const Expression& from, Type to) {
  constexpr int kUntyped = 20;
  constexpr int kConversion = 100;
  if (from.type == to) return 0;
  if (IsUntyped(from)) return kUntyped;
  if (IsLiteralThatFits(from, to)) return 1 + RankOf(to);
  if (ConvertsImplicitly(from.type, to)) return kConversion + RankOf(to);
  return std::nullopt;
}

Type AsDecimal(Type type) {
  if (type.id == TypeId::kDecimal) return type;
  const Int128 largest = RangeOfType(type).hi;
  int digits = 1;
  while (digits < kMaxPrecision && PowerOfTen(digits) <= largest) ++digits;
  return Type::Decimal(digits, 0);
}

std::optional<Type> TryCommonType(std::span<const ExpressionPtr> operands, Meeting meeting) {
  Expression so_far{.type = operands[0]->type};
  for (size_t i = 1; i < operands.size(); ++i) {
    const Expression& left = i == 1 ? *operands[0] : so_far;
    const std::optional<Type> type = Meet(left, *operands[i], meeting);
    if (!type) return std::nullopt;
    so_far.is_literal = IsStringLiteral(left) && IsStringLiteral(*operands[i]);
    so_far.type = *type;
  }
  return so_far.type;
}

Type CommonType(std::span<const ExpressionPtr> operands, Meeting meeting,
                std::string_view context) {
  if (const std::optional<Type> type = TryCommonType(operands, meeting)) return *type;
  size_t fitting = 1;
  while (TryCommonType(operands.first(fitting + 1), meeting)) ++fitting;
  throw Error(fmt::format("cannot {} {} with {} in \"{}\": CAST one of them to the other's type",
                          meeting == Meeting::kResult ? "mix" : "compare",
                          CommonType(operands.first(fitting), meeting, context).Name(),
                          operands[fitting]->type.Name(), context));
}

std::optional<Type> NumberTypeOf(std::span<const ExpressionPtr> operands) {
  const std::optional<Type> type = TryCommonType(operands, Meeting::kArithmetic);
  if (type == Type{}) return kBigInt;
  if (!type || !IsNumber(*type)) return std::nullopt;
  const bool has_text = std::ranges::any_of(operands, [](auto& x) { return IsText(x->type); });
  return has_text && type->id == TypeId::kDecimal ? kDouble : *type;
}

Arguments CastAll(std::span<const ExpressionPtr> operands, Type type, const TimeZone& zone) {
  Arguments converted;
  for (const ExpressionPtr& operand : operands) converted.push_back(MakeCast(operand, type, zone));
  return converted;
}

}  // namespace circa::scalar
