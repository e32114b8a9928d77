#include "expression/node.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "expression/coercion.h"
#include "expression/evaluate.h"
#include "expression/operators.h"

namespace circa::scalar {
namespace {

// NULLIF and BETWEEN read an operand twice, so nesting them doubles the work at each level.
constexpr uint64_t kMostNodes = 1'000'000;

bool IsStrict(const Expression& node) {
  if (node.op == Op::kCall) return node.function->is_strict;
  return node.op <= Op::kIn || node.op == Op::kNot;
}

std::optional<int> CostOf(const Request& request, const Function& function) {
  const auto& parameters = function.parameters;
  const size_t count = std::ranges::find(parameters, Type{}) - parameters.begin();
  if (function.name != request.name || count != request.arguments.size()) return std::nullopt;
  int total = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<int> cost = ImplicitCost(*request.arguments[i], parameters[i]);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

std::string Signature(const Request& request) {
  std::string types;
  for (const ExpressionPtr& argument : request.arguments) {
    types += (types.empty() ? "" : ", ") + argument->type.Name();
  }
  return fmt::format("\"{}\" to ({})", request.name, types);
}

}  // namespace

ExpressionPtr Finish(Expression node) {
  uint64_t nodes = 1;
  for (const ExpressionPtr& child : node.children) nodes += child->nodes;
  if (nodes > kMostNodes) throw Error("the expression is too large: simplify it");
  node.nodes = static_cast<uint32_t>(nodes);
  if (IsStrict(node) && std::ranges::any_of(node.children, IsNullConstant)) {
    return MakeNull(node.type);
  }
  if (node.op == Op::kIn) node.prepared = PrepareIn(node);
  if (node.op == Op::kCall && node.function->prepare != nullptr) {
    node.prepared = node.function->prepare(node);
  }
  if (std::ranges::all_of(node.children, IsConstant)) {
    try {
      return MakeConstant(Evaluate(node, {}, 1).At(0));
    } catch (const Error&) {
      // It may sit in a branch that no row takes.
      return std::make_shared<Expression>(std::move(node));
    }
  }
  return std::make_shared<Expression>(std::move(node));
}

ExpressionPtr MakeNode(Op op, Type type, Arguments children) {
  return Finish({.op = op, .type = type, .children = std::move(children)});
}

ExpressionPtr MakeCallNode(const Function& function, Type type, Arguments children,
                           const TimeZone& zone) {
  const auto is_zoned = [](const auto& x) { return x->type.id == TypeId::kTimestampTz; };
  const bool reads_zone =
      type.id == TypeId::kTimestampTz || std::ranges::any_of(children, is_zoned);
  return Finish({.op = Op::kCall,
                 .type = type,
                 .children = std::move(children),
                 .function = &function,
                 .zone = reads_zone ? zone : TimeZone()});
}

ExpressionPtr BindOverload(const Request& request, std::span<const Function> overloads) {
  const Function* best = nullptr;
  int best_cost = 0;
  bool is_tied = false;
  for (const Function& function : overloads) {
    const std::optional<int> cost = CostOf(request, function);
    if (!cost || (best != nullptr && *cost > best_cost)) continue;
    is_tied = best != nullptr && *cost == best_cost;
    if (!is_tied) best = &function;
    best_cost = *cost;
  }
  if (best == nullptr) ThrowMismatch(request);
  if (is_tied && std::ranges::none_of(request.arguments, IsNullConstant)) {
    throw Error(fmt::format("cannot apply {}: more than one form fits. Add a CAST to choose one",
                            Signature(request)));
  }
  Arguments converted;
  for (size_t i = 0; i < request.arguments.size(); ++i) {
    converted.push_back(MakeCast(request.arguments[i], best->parameters[i], request.zone));
  }
  return MakeCallNode(*best, best->result, std::move(converted), request.zone);
}

void ThrowMismatch(const Request& request) {
  throw Error(
      fmt::format("cannot apply {}: no form takes these arguments. Check them, or add a CAST",
                  Signature(request)));
}

ExpressionPtr ArgumentAs(const Request& request, size_t index, Type type) {
  if (!ImplicitCost(*request.arguments[index], type)) ThrowMismatch(request);
  return MakeCast(request.arguments[index], type, request.zone);
}

Value ConstantArgument(const Request& request, size_t index, Type type, std::string_view role) {
  const ExpressionPtr argument = ArgumentAs(request, index, type);
  if (!InputsOf(*argument).empty()) {
    throw Error(fmt::format("the {} of {} must be a constant", role, request.name));
  }
  return Evaluate(*argument, {}, 1).At(0);
}

}  // namespace circa::scalar
