#include "expression/expression.h"

#include <algorithm>
#include <bit>

#include "expression/function.h"

namespace circa {
namespace {

// Reals count by their bits: the zeros divide differently, and NaN is the same as itself.
bool SameValue(const Value& a, const Value& b) {
  if (!IsReal(a.type()) || a.is_null() || b.is_null()) return a == b;
  return std::bit_cast<uint64_t>(a.real()) == std::bit_cast<uint64_t>(b.real());
}

void CollectInputs(const Expression& expression, std::vector<int>& inputs) {
  if (expression.op == Op::kInput) inputs.push_back(expression.index);
  for (const ExpressionPtr& child : expression.children) CollectInputs(*child, inputs);
}

}  // namespace

ExpressionPtr MakeInput(int index, Type type) {
  return std::make_shared<Expression>(Expression{.op = Op::kInput, .type = type, .index = index});
}

ExpressionPtr MakeConstant(Value value) {
  auto constant = std::make_shared<Expression>();
  constant->type = value.type();
  constant->value = std::move(value);
  return constant;
}

bool SameExpression(const Expression& a, const Expression& b) {
  if (&a == &b) return true;
  if (a.op != b.op || a.type != b.type) return false;
  if (a.op == Op::kInput) return a.index == b.index;
  if (a.op == Op::kConstant) return SameValue(a.value, b.value);
  const auto same = [](const auto& x, const auto& y) { return SameExpression(*x, *y); };
  return a.function == b.function && std::ranges::equal(a.children, b.children, same) &&
         a.zone.name() == b.zone.name();
}

std::vector<int> InputsOf(const Expression& expression) {
  std::vector<int> inputs;
  CollectInputs(expression, inputs);
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  return inputs;
}

std::string_view FunctionName(const Expression& call) { return call.function->name; }

}  // namespace circa
