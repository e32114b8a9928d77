// Types the operators + - * and /.
#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "expression/cast.h"
#include "expression/coercion.h"
#include "expression/node.h"

namespace circa::scalar {
namespace {

constexpr int kNarrowPrecision = 18;

// Keeps no more digits than it needs, so that a narrow operand stays narrow.
ExpressionPtr WithScale(const ExpressionPtr& operand, int scale) {
  const Type type = AsDecimal(operand->type);
  const int precision = std::min(kMaxPrecision, type.precision + scale - type.scale);
  return MakeCast(operand, Type::Decimal(precision, scale), {});
}

ExpressionPtr DecimalSum(Op op, const ExpressionPtr& a, const ExpressionPtr& b, Type common) {
  const Type type = Type::Decimal(std::min(kMaxPrecision, common.precision + 1), common.scale);
  return MakeNode(op, type, {WithScale(a, type.scale), WithScale(b, type.scale)});
}

ExpressionPtr DecimalProduct(const ExpressionPtr& a, const ExpressionPtr& b) {
  const Type x = AsDecimal(a->type);
  const Type y = AsDecimal(b->type);
  const int scale = x.scale + y.scale;
  if (scale > kMaxPrecision) {
    throw Error(fmt::format(
        "the product of {} and {} needs {} digits after the point, but a DECIMAL holds 38: CAST an "
        "operand to DOUBLE or to a smaller scale",
        x.Name(), y.Name(), scale));
  }
  const bool stays_narrow =
      std::max(x.precision, y.precision) <= kNarrowPrecision && scale < kNarrowPrecision;
  const int precision =
      std::min(x.precision + y.precision, stays_narrow ? kNarrowPrecision : kMaxPrecision);
  return MakeNode(Op::kMultiply, Type::Decimal(precision, scale),
                  {MakeCast(a, x, {}), MakeCast(b, y, {})});
}

ExpressionPtr BindSign(Request& request, Op op) {
  const std::optional<Type> type = NumberTypeOf(request.arguments);
  if (!type) return BindOverload(request);
  ExpressionPtr operand = MakeCast(request.arguments[0], *type, {});
  return op == Op::kAdd ? operand : MakeNode(Op::kNegate, *type, {operand});
}

// The overloads for dates and intervals take the operand of the greater standing first.
int StandingOf(const ExpressionPtr& operand) {
  if (HasDate(operand->type)) return 3;
  return operand->type.id == TypeId::kTime ? 2 : operand->type == kInterval ? 1 : 0;
}

ExpressionPtr BindTemporal(Request& request, bool commutes) {
  Arguments& operands = request.arguments;
  if (commutes && StandingOf(operands[0]) < StandingOf(operands[1]))
    std::swap(operands[0], operands[1]);
  return BindOverload(request);
}

template <Op kOp>
ExpressionPtr BindArithmetic(Request& request) {
  const Arguments& operands = request.arguments;
  if (operands.size() == 1) return BindSign(request, kOp);
  std::optional<Type> type = NumberTypeOf(operands);
  if (!type) return BindTemporal(request, kOp == Op::kAdd || kOp == Op::kMultiply);
  if (kOp == Op::kDivide && *type != kFloat) type = kDouble;
  if (type->id != TypeId::kDecimal) return MakeNode(kOp, *type, CastAll(operands, *type, {}));
  if (operands[0]->type == Type{} || operands[1]->type == Type{}) return MakeNull(*type);
  return kOp == Op::kMultiply ? DecimalProduct(operands[0], operands[1])
                              : DecimalSum(kOp, operands[0], operands[1], *type);
}

constexpr Binder kBinders[] = {
    {"+", 1, 2, BindArithmetic<Op::kAdd>},
    {"-", 1, 2, BindArithmetic<Op::kSubtract>},
    {"*", 2, 2, BindArithmetic<Op::kMultiply>},
    {"/", 2, 2, BindArithmetic<Op::kDivide>},
};

}  // namespace

Family ArithmeticFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
