#include "planner/implied_budget.h"

#include <algorithm>
#include <vector>

#include "planner/aggregate_names.h"
#include "planner/limits.h"

namespace circa {
namespace {

// Whether a result column holds the value of a scalar subquery.
bool SelectsSubquery(const SelectSyntax& select) {
  std::vector<bool> holds;
  holds.reserve(select.nodes.size());
  for (const Syntax& node : select.nodes) {
    const auto in_child = [&](const Syntax* child) -> bool { return holds[child->id]; };
    holds.push_back(
        node.kind == SyntaxKind::kSubquery ||
        (node.kind != SyntaxKind::kAggregate && std::ranges::any_of(node.children, in_child)));
  }
  return std::ranges::any_of(select.items, [&](const SelectItem& item) {
    return item.expression != nullptr && holds[item.expression->id];
  });
}

}  // namespace

std::optional<Budget> ImpliedBudget(const SelectSyntax& select, std::optional<Budget> written) {
  bool has_approximate = false;
  bool has_plain = false;
  for (const Syntax& node : select.nodes) {
    if (node.kind == SyntaxKind::kAggregate)
      (IsApproximate(node.text) ? has_approximate : has_plain) = true;
  }
  if (!has_approximate) return written;
  Budget budget = written.value_or(Budget{});
  if (!budget.error && !budget.is_limited() && !has_plain && !SelectsSubquery(select))
    budget.error = ErrorBudget{.relative = kApproximateError};
  return budget;
}

}  // namespace circa
