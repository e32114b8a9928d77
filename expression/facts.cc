#include "expression/facts.h"

#include "expression/operators.h"
#include "expression/stored_range.h"

namespace circa::scalar {

void Facts::Add(const Expression& subject, Bounds bounds, bool may_be_null, double excluded) {
  if (size_ < facts_.size())
    facts_[size_++] = {&subject, bounds.lo, bounds.hi, excluded, may_be_null};
}

void Facts::Assume(const Expression& condition, bool is_true) {
  const auto& children = condition.children;
  if (condition.op == (is_true ? Op::kAnd : Op::kOr)) {
    for (const ExpressionPtr& child : children) Assume(*child, is_true);
  } else if (condition.op == Op::kNot) {
    if (is_true || children[0]->op == Op::kIsNull) Assume(*children[0], !is_true);
  } else if (condition.op == Op::kIsNull) {
    Add(*children[0], is_true ? Bounds::Empty() : Bounds{}, is_true);
  } else if (condition.op == Op::kIn && is_true) {
    Bounds items = Bounds::Empty();
    for (size_t i = 1; i < children.size(); ++i) {
      items = Hull(items, StoredRange(children[i]->value).bounds);
    }
    Add(*children[0], items, false);
  } else if (IsComparison(condition.op) && children[1]->op == Op::kConstant) {
    AssumeComparison(is_true ? condition.op : Opposite(condition.op), *children[0],
                     children[1]->value, !is_true);
  }
}

void Facts::AssumeComparison(Op op, const Expression& subject, const Value& constant,
                             bool may_be_null) {
  if (constant.is_null()) return;
  const Bounds at = StoredRange(constant).bounds;
  const bool is_whole = !IsReal(subject.type) && at.Magnitude() < 0x1p53;
  const double step = is_whole && (op == Op::kLess || op == Op::kGreater) ? 1 : 0;
  if (op == Op::kNotEqual) {
    Add(subject, {}, may_be_null, is_whole ? at.lo : std::nan(""));
  } else {
    const bool has_floor = op != Op::kLess && op != Op::kLessEqual;
    const bool has_ceiling = op != Op::kGreater && op != Op::kGreaterEqual;
    Add(subject, {has_floor ? at.lo + step : -kInfinity, has_ceiling ? at.hi - step : kInfinity},
        may_be_null);
  }
}

ValueRange Facts::Narrow(const Expression& expression, ValueRange range) const {
  for (const Fact& fact : std::span(facts_).first(size_)) {
    if (!SameExpression(*fact.subject, expression)) continue;
    Bounds bounds = Intersect(range.bounds, {fact.lo, fact.hi});
    if (bounds.lo == fact.excluded) ++bounds.lo;
    if (bounds.hi == fact.excluded) --bounds.hi;
    range = {bounds.empty() ? Bounds::Empty() : bounds, range.may_be_null && fact.may_be_null};
  }
  return range;
}

}  // namespace circa::scalar
