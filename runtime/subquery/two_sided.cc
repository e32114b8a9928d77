#include "runtime/subquery/two_sided.h"

#include <optional>
#include <utility>
#include <vector>

#include "expression/build.h"
#include "expression/node.h"
#include "expression/operators.h"
#include "expression/rewrite.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/subquery/substitution.h"

namespace circa::subquery {
namespace {

using scalar::MakeBoolean;

// Expressions of the row between which a value lies, unless it is NULL. They are NULL only if it
// is.
struct Ends {
  ExpressionPtr lo;
  ExpressionPtr hi;
};

ExpressionPtr Call(std::string_view name, std::vector<ExpressionPtr> arguments) {
  return MakeCall(name, std::move(arguments), {});
}

bool IsFiniteAndSigned(const Ends& ends) {
  if (ends.lo->op != Op::kConstant || ends.hi->op != Op::kConstant || ends.lo->value.is_null())
    return false;
  const Bounds bounds = {ends.lo->value.real(), ends.hi->value.real()};
  return bounds.finite() && !bounds.Contains(0);
}

class Splitter {
 public:
  explicit Splitter(std::span<const ValueRange> ranges) : ranges_(ranges) {}

  // Of the condition's being true or, if `negated`, false.
  TwoSided Split(const ExpressionPtr& condition, bool negated) {
    if (!ReadsSubquery(condition)) {
      const ExpressionPtr itself = negated ? Call("not", {condition}) : condition;
      return {itself, itself};
    }
    const Op op = condition->op;
    if (op == Op::kNot) return Split(condition->children[0], !negated);
    if (op == Op::kAnd || op == Op::kOr)
      return Connect((op == Op::kAnd) != negated ? "and" : "or", *condition, negated);
    if (op < Op::kLess || op > Op::kGreaterEqual) return Unknown();
    return Compare(negated ? scalar::Opposite(op) : op, condition->children[0],
                   condition->children[1]);
  }

 private:
  static TwoSided Unknown() { return {MakeBoolean(false), MakeBoolean(true), false}; }

  TwoSided Connect(std::string_view name, const Expression& condition, bool negated) {
    std::vector<ExpressionPtr> sure;
    std::vector<ExpressionPtr> possible;
    bool converges = true;
    bool has_nulls = name == "or";
    for (const ExpressionPtr& child : condition.children) {
      TwoSided term = Split(child, negated);
      sure.push_back(std::move(term.sure));
      possible.push_back(std::move(term.possible));
      converges = converges && term.converges;
      has_nulls = has_nulls || term.has_nulls;
    }
    return {Call(name, std::move(sure)), Call(name, std::move(possible)), converges, has_nulls};
  }

  TwoSided Compare(Op op, const ExpressionPtr& left, const ExpressionPtr& right) {
    may_be_null_ = false;
    std::optional<Ends> small = EndsOf(left);
    std::optional<Ends> large = EndsOf(right);
    if (!small || !large) return Unknown();
    if (op == Op::kGreater || op == Op::kGreaterEqual) std::swap(small, large);
    const std::string_view name = op == Op::kLess || op == Op::kGreater ? "<" : "<=";
    return {may_be_null_ ? MakeBoolean(false) : Call(name, {small->hi, large->lo}),
            Call(name, {small->lo, large->hi})};
  }

  std::optional<Ends> EndsOf(const ExpressionPtr& value) {
    if (!ReadsSubquery(value)) return Ends{value, value};
    if (InputsOf(*value).back() < 0) return EndsOfConstant(value);
    // Other types could overflow at an end where the true value does not.
    if (value->type.id != TypeId::kDouble) return std::nullopt;
    std::vector<Ends> operands;
    for (const ExpressionPtr& child : value->children) {
      const std::optional<Ends> ends = EndsOf(child);
      if (!ends) return std::nullopt;
      operands.push_back(*ends);
    }
    return Carry(*value, operands.front(), operands.back());
  }

  // Of an expression of subqueries alone.
  std::optional<Ends> EndsOfConstant(const ExpressionPtr& value) {
    const ExpressionPtr numbered = ReplaceInputs(value, [](const ExpressionPtr& input) {
      return MakeInput(static_cast<int>(IndexOf(input->index)), input->type);
    });
    const ValueRange range = RangeOf(*numbered, ranges_);
    if (!HasBounds(value->type) || !range.bounds.finite()) return std::nullopt;
    may_be_null_ |= range.may_be_null;
    const Bounds stored = StoredBounds(range.bounds, value->type);
    return Ends{StoredConstant(stored.lo, value->type), StoredConstant(stored.hi, value->type)};
  }

  // Interval arithmetic, written as expressions. Rounding is monotone, so it needs no margin.
  static std::optional<Ends> Carry(const Expression& value, Ends a, Ends b) {
    const auto apply = [&](ExpressionPtr x, ExpressionPtr y) {
      return WithChildren(value, {std::move(x), std::move(y)});
    };
    const auto minus = [](ExpressionPtr x) { return Call("-", {std::move(x)}); };
    if (value.op == Op::kAdd) return Ends{apply(a.lo, b.lo), apply(a.hi, b.hi)};
    if (value.op == Op::kSubtract) return Ends{apply(a.lo, b.hi), apply(a.hi, b.lo)};
    if (value.op == Op::kNegate) return Ends{minus(a.hi), minus(a.lo)};
    if (value.op == Op::kCall && FunctionName(value) == "abs") {
      return Ends{Call("greatest", {a.lo, minus(a.hi)}), Call("greatest", {minus(a.lo), a.hi})};
    }
    if (value.op != Op::kMultiply && value.op != Op::kDivide) return std::nullopt;
    if (value.op == Op::kMultiply && !IsFiniteAndSigned(b)) std::swap(a, b);
    if (!IsFiniteAndSigned(b)) return std::nullopt;
    if (b.lo->value.real() < 0) std::swap(a.lo, a.hi);
    if (b.lo == b.hi) return Ends{apply(a.lo, b.lo), apply(a.hi, b.lo)};
    return Ends{Call("least", {apply(a.lo, b.lo), apply(a.lo, b.hi)}),
                Call("greatest", {apply(a.hi, b.lo), apply(a.hi, b.hi)})};
  }

  std::span<const ValueRange> ranges_;
  bool may_be_null_ = false;  // a subquery in the comparison at hand
};

}  // namespace

TwoSided BothSidesOf(const ExpressionPtr& condition, std::span<const ValueRange> ranges) {
  return condition == nullptr ? TwoSided{} : Splitter(ranges).Split(condition, false);
}

ExpressionPtr StoredConstant(double stored, Type type) {
  Vector one(type, 1);
  SetStored(one, 0, stored);
  return MakeConstant(one.At(0));
}

}  // namespace circa::subquery
