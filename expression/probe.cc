#include "expression/probe.h"

#include <algorithm>

#include "expression/cast.h"

namespace circa::scalar {

bool CanProbe(const Expression& node) {
  const Arguments& children = node.children;
  if ((node.op != Op::kCast && node.op != Op::kCall) || children.empty()) return false;
  return !IsText(node.type) && !IsText(children[0]->type) && children.size() <= kMaxParameters &&
         std::all_of(children.begin() + 1, children.end(), [](const ExpressionPtr& child) {
           return child->op == Op::kConstant && !child->value.is_null() && !IsText(child->type);
         });
}

Probed Probe(const Expression& node, const StoredPair& values) {
  std::array<StoredPair, kMaxParameters> constants;
  std::array<Operand, kMaxParameters> arguments;
  arguments[0] = {node.children[0]->type, false, &values};
  for (size_t i = 1; i < node.children.size(); ++i) {
    const Expression& child = *node.children[i];
    constants[i] = IsReal(child.type) ? StoredPair{.reals = {child.value.real()}}
                                      : StoredPair::Of(child.type, child.value.integer(), 0);
    arguments[i] = {child.type, true, &constants[i]};
  }
  Probed probed{.values = {.wide = {}}, .valid = {1, 1}};
  Call call{node, {arguments.data(), node.children.size()}, 2, &probed.values, probed.valid.data()};
  call.fails_to_null = true;
  RunKernel(call);
  return probed;
}

Trend TrendOf(const Expression& node) {
  if (!CanProbe(node)) return Trend::kUnknown;
  const auto trend = node.op == Op::kCast ? CastTrend : node.function->trend;
  return trend == nullptr ? Trend::kUnknown : trend(node);
}

}  // namespace circa::scalar
