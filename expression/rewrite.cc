#include "expression/rewrite.h"

#include <algorithm>

#include "expression/node.h"

namespace circa {
namespace {

// Finding common terms compares all pairs of them.
constexpr size_t kMostFactoredTerms = 64;

void AddFactored(const ExpressionPtr& choice, std::vector<ExpressionPtr>& conjuncts) {
  std::vector<std::vector<ExpressionPtr>> branches;
  for (const ExpressionPtr& child : choice->children) branches.push_back(Conjuncts(child));
  const std::vector<ExpressionPtr> candidates = branches[0];
  const size_t known = conjuncts.size();
  for (size_t i = 0; i < std::min(candidates.size(), kMostFactoredTerms); ++i) {
    const auto same = [&](const ExpressionPtr& term) {
      return SameExpression(*term, *candidates[i]);
    };
    if (!std::ranges::all_of(branches,
                             [&](const auto& terms) { return std::ranges::any_of(terms, same); }))
      continue;
    conjuncts.push_back(candidates[i]);
    for (auto& terms : branches) std::erase_if(terms, same);
  }
  if (conjuncts.size() == known) return conjuncts.push_back(choice);
  std::vector<ExpressionPtr> rests;
  for (auto& terms : branches) rests.push_back(AllOf(std::move(terms)));
  if (std::ranges::count(rests, nullptr) == 0) conjuncts.push_back(WithChildren(*choice, rests));
}

}  // namespace

ExpressionPtr ReplaceInputs(const ExpressionPtr& expression,
                            const std::function<ExpressionPtr(const ExpressionPtr&)>& replace) {
  if (expression == nullptr) return nullptr;
  if (expression->op == Op::kInput) return replace(expression);
  std::vector<ExpressionPtr> children;
  children.reserve(expression->children.size());
  for (const ExpressionPtr& child : expression->children)
    children.push_back(ReplaceInputs(child, replace));
  return children == expression->children ? expression
                                          : WithChildren(*expression, std::move(children));
}

std::vector<ExpressionPtr> Conjuncts(const ExpressionPtr& condition) {
  std::vector<ExpressionPtr> conjuncts;
  if (condition == nullptr) return conjuncts;
  if (condition->op == Op::kAnd) {
    for (const ExpressionPtr& child : condition->children)
      std::ranges::move(Conjuncts(child), std::back_inserter(conjuncts));
  } else if (condition->op == Op::kOr) {
    AddFactored(condition, conjuncts);
  } else if (condition->op != Op::kConstant || condition->value != Value::Boolean(true)) {
    conjuncts.push_back(condition);
  }
  return conjuncts;
}

ExpressionPtr AllOf(std::vector<ExpressionPtr> conditions) {
  std::erase(conditions, nullptr);
  if (conditions.size() <= 1) return conditions.empty() ? nullptr : conditions[0];
  return scalar::MakeNode(Op::kAnd, scalar::kBoolean, std::move(conditions));
}

ExpressionPtr OnlyWhere(ExpressionPtr condition, ExpressionPtr value) {
  const Type type = value->type;
  return scalar::MakeNode(Op::kCase, type,
                          {std::move(condition), std::move(value), scalar::MakeNull(type)});
}

ExpressionPtr FalseIfNull(ExpressionPtr condition) {
  return scalar::MakeNode(Op::kCoalesce, scalar::kBoolean,
                          {std::move(condition), scalar::MakeBoolean(false)});
}

}  // namespace circa
