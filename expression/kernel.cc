#include "expression/kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/refusal.h"
#include "circa/error.h"
#include "expression/cast.h"
#include "expression/evaluate.h"
#include "expression/function.h"
#include "expression/operators.h"
#include "expression/utf8.h"

namespace circa::scalar {
namespace {

std::string Show(const Operand& operand, size_t row, const TimeZone& zone) {
  if (operand.IsNull(row)) return "NULL";
  if (IsText(operand.type)) {
    const Text text = operand.At<Text>(row);
    size_t shown = std::min<size_t>(text.size(), 80);
    while (shown > 0 && shown < text.size() && IsContinuation(text[shown])) --shown;
    return fmt::format("'{}{}'", text.substr(0, shown), shown < text.size() ? "..." : "");
  }
  return FormatValue(IsReal(operand.type) ? Value::Real(operand.At<double>(row), operand.type)
                                          : Value::Integer(operand.IntegerAt(row), operand.type),
                     zone);
}

std::string DescribeFailure(const Call& call, size_t row) {
  const Expression& expression = call.expression;
  const auto show = [&](size_t i) { return Show(call.arguments[i], row, expression.zone); };
  if (expression.op == Op::kCast) {
    return fmt::format("cannot cast {} to {}: {}. TRY_CAST gives NULL for such values", show(0),
                       expression.type.Name(),
                       CastFailure(call.arguments[0].type, expression.type));
  }
  if (expression.op != Op::kCall) {
    const char symbol = expression.op == Op::kAdd        ? '+'
                        : expression.op == Op::kMultiply ? '*'
                                                         : '-';
    return fmt::format(
        "overflow in {}: the result does not fit {}. Cast an operand to a wider type",
        expression.op == Op::kNegate ? fmt::format("-({})", show(0))
                                     : fmt::format("{} {} {}", show(0), symbol, show(1)),
        expression.type.Name());
  }
  const Function& function = *expression.function;
  const bool is_operator = function.name[0] < 'a' || function.name[0] > 'z';
  if (is_operator && call.arguments.size() == 2) {
    return fmt::format("cannot compute {} {} {}: {}", show(0), function.name, show(1),
                       function.failure);
  }
  std::string arguments = show(0);
  for (size_t i = 1; i < call.arguments.size(); ++i) arguments += ", " + show(i);
  return fmt::format("cannot compute {}({}): {}", function.name, arguments, function.failure);
}

}  // namespace

void Call::SetNull(size_t row) {
  if (all_live) std::fill_n(live, rows, 1);
  all_live = false;
  live[row] = 0;
}

void Call::Fail(size_t row) {
  if (fails_to_null) return SetNull(row);
  if (expression.op == Op::kCall && expression.function->failure == kInfiniteDates)
    throw MissingFeature(DescribeFailure(*this, row));
  throw Error(DescribeFailure(*this, row));
}

Text Call::Keep(Text text) const {
  char* copy = Room(text.size());
  return {copy, std::ranges::copy(text, copy).out};
}

char* Call::Room(size_t bytes) const {
  if (!*arena) *arena = std::make_shared<TextArena>();
  return (*arena)->Allocate(bytes);
}

void RunKernel(Call& call) {
  switch (call.expression.op) {
    case Op::kCall:
      return call.expression.function->kernel(call);
    case Op::kCast:
      return CastKernel(call);
    case Op::kIn:
      return InKernel(call);
    case Op::kNot:
      return NotKernel(call);
    default:
      return IsComparison(call.expression.op) ? ComparisonKernel(call) : ArithmeticKernel(call);
  }
}

}  // namespace circa::scalar
