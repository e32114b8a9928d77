#include "runtime/seek/equalities.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/paced.h"
#include "expression/evaluate.h"
#include "expression/node.h"

namespace circa {
namespace {

bool KeepsApart(Type from, Type to) {
  if (IsExactNumber(from) && IsExactNumber(to)) return UnitsPerOne(from) <= UnitsPerOne(to);
  return (from.id == TypeId::kFloat && to.id == TypeId::kDouble) ||
         (from.id == TypeId::kDate && to.id == TypeId::kTimestamp);
}

// The input that has a different value wherever the expression has, or null.
const Expression* InputUnder(const Expression& expression) {
  if (expression.op == Op::kInput) return &expression;
  const bool is_safe =
      expression.op == Op::kCast && KeepsApart(expression.children[0]->type, expression.type);
  return is_safe ? InputUnder(*expression.children[0]) : nullptr;
}

// As the binder spells an equality with a constant that the type cannot hold.
bool IsBelowLeast(const Expression& condition) {
  if (condition.op != Op::kLess || !scalar::IsConstant(condition.children[1])) return false;
  const Value& bar = condition.children[1]->value;
  if (bar.is_null() || IsText(bar.type())) return false;
  return IsReal(bar.type()) ? bar.real() == -kInfinity
                            : bar.integer() <= RangeOfType(bar.type()).lo;
}

}  // namespace

Vector AsKeys(const Vector& values, Type type) {
  if (values.type == type) return values;
  const Vector* input = &values;
  return Evaluate(*MakeTryCast(MakeInput(0, values.type), type, {}), {&input, 1}, values.size);
}

Equalities::Equalities(std::span<const ExpressionPtr> conditions) {
  for (const ExpressionPtr& condition : conditions) Add(condition);
}

void Equalities::Add(const ExpressionPtr& condition) {
  const std::span children = condition->children;
  if (condition->op == Op::kAnd) {
    for (const ExpressionPtr& child : children) Add(child);
  } else if (condition->op == Op::kOr) {
    std::vector<Equalities> branches;
    for (const ExpressionPtr& child : children) {
      if (!scalar::IsNullConstant(child)) branches.emplace_back(std::span(&child, 1));
    }
    if (branches.empty()) return;
    for (const auto& [input, first] : branches[0].lists_) {
      Vector all(first->type, 0);
      const auto adds = [&, inputs = std::span(&input, 1)](const Equalities& branch) {
        Spend(1);
        const auto list = branch.Constants(inputs);
        if (list != nullptr) all.Append(*list);
        return list != nullptr;
      };
      if (std::ranges::all_of(branches, adds))
        lists_.emplace_back(input, std::make_shared<const Vector>(std::move(all)));
    }
  } else if (IsBelowLeast(*condition) && children[0]->op == Op::kInput) {
    lists_.emplace_back(children[0]->index, std::make_shared<const Vector>(children[0]->type, 0));
  } else if (condition->op == Op::kIn ||
             (condition->op == Op::kEqual && scalar::IsConstant(children[1]))) {
    const Expression* input = InputUnder(*children[0]);
    if (input == nullptr) return;
    Vector list(children[0]->type, 0);
    PacedForEach(children.subspan(1),
                 [&](const ExpressionPtr& item) { list.Append(Vector::Repeat(item->value, 1)); });
    lists_.emplace_back(input->index, std::make_shared<const Vector>(AsKeys(list, input->type)));
  } else if (condition->op == Op::kEqual) {
    const Expression* left = InputUnder(*children[0]);
    const Expression* right = InputUnder(*children[1]);
    if (left != nullptr && right != nullptr) pairs_.emplace_back(left->index, right->index);
  }
}

bool Equalities::Constrain(int begin, int end) const {
  const auto is_inside = [&](int input) { return begin <= input && input < end; };
  return std::ranges::any_of(lists_, [&](const auto& list) { return is_inside(list.first); }) ||
         std::ranges::any_of(pairs_, [&](const auto& pair) {
           return is_inside(pair.first) || is_inside(pair.second);
         });
}

std::vector<int> Equalities::Peers(int input) const {
  std::vector<int> peers = {input};
  for (size_t i = 0; i < peers.size(); ++i) {
    for (const auto& [left, right] : pairs_) {
      if (left != peers[i] && right != peers[i]) continue;
      const int other = left == peers[i] ? right : left;
      if (std::ranges::count(peers, other) == 0) peers.push_back(other);
    }
  }
  return peers;
}

std::shared_ptr<const Vector> Equalities::Constants(std::span<const int> inputs) const {
  std::shared_ptr<const Vector> best;
  for (const auto& [input, list] : lists_) {
    if (std::ranges::count(inputs, input) > 0 && (best == nullptr || list->size < best->size))
      best = list;
  }
  return best;
}

}  // namespace circa
