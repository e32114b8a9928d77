#include "expression/range.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "expression/cast.h"
#include "expression/facts.h"
#include "expression/operators.h"
#include "expression/probe.h"
#include "expression/stored_range.h"

namespace circa {
namespace scalar {
namespace {

Bounds Truths(bool may_be_false, bool may_be_true) {
  if (!may_be_false && !may_be_true) return Bounds::Empty();
  return {may_be_false ? 0.0 : 1.0, may_be_true ? 1.0 : 0.0};
}

// A limit of infinity may be that or NaN, so it proves no equality.
Bounds Compare(Op op, Bounds a, Bounds b) {
  const bool may_be_less = a.lo < b.hi || b.hi == kInfinity;
  const bool may_be_greater = a.hi > b.lo || a.hi == kInfinity;
  const bool may_be_equal = !Intersect(a, b).empty();
  switch (op) {
    case Op::kEqual:
      return Truths(may_be_less || may_be_greater, may_be_equal);
    case Op::kNotEqual:
      return Truths(may_be_equal, may_be_less || may_be_greater);
    case Op::kLess:
      return Truths(may_be_equal || may_be_greater, may_be_less);
    case Op::kLessEqual:
      return Truths(may_be_greater, may_be_equal || may_be_less);
    default:
      return Compare(Mirrored(op), b, a);
  }
}

Bounds Among(const Expression& in, Bounds x) {
  Bounds truths = Truths(true, false);
  for (size_t i = 1; i < in.children.size(); ++i) {
    const Bounds equal = Compare(Op::kEqual, x, StoredRange(in.children[i]->value).bounds);
    truths = {std::max(truths.lo, equal.lo), std::max(truths.hi, equal.hi)};
    if (truths.hi > 0 && x.lo < x.hi) break;
  }
  return truths;
}

Bounds Arithmetic(const Expression& node, Bounds a, Bounds b) {
  Bounds result;
  switch (node.op) {
    case Op::kAdd:
      result = a + b;
      break;
    case Op::kSubtract:
      result = a - b;
      break;
    case Op::kMultiply:
      result = a == b && SameExpression(*node.children[0], *node.children[1]) ? Square(a) : a * b;
      break;
    case Op::kDivide:
      result = a / b;
      break;
    default:
      return -a;
  }
  if (IsReal(node.type)) return {RoundTo(node.type, result.lo), RoundTo(node.type, result.hi)};
  // Short of the widest type's limits, a range that leaves its type is kept: it shows an overflow.
  constexpr Bounds kWidest{-0x1p128, 0x1p128};
  return CoverRounding({kWidest.Clamp(result.lo), kWidest.Clamp(result.hi)});
}

// The node's results at the two ends of its first child's range. An end that fails says nothing.
Bounds AtEnds(const Expression& node, Bounds x) {
  const Type from = node.children[0]->type;
  StoredPair ends{.reals = {x.lo, x.hi}};
  if (!IsReal(from)) {
    const IntegerRange integers = IntegersIn(x, from);
    ends = StoredPair::Of(from, integers.lo, integers.hi);
  }
  const Probed probed = Probe(node, ends);
  Bounds result{probed.values.reals[0], probed.values.reals[1]};
  if (!IsReal(node.type)) {
    result = StoredBounds(
        {probed.values.IntegerAt(node.type, 0), probed.values.IntegerAt(node.type, 1)});
  } else if (std::isnan(result.lo) || std::isnan(result.hi)) {
    return {};
  }
  if (probed.valid[0] == 0) result.lo = -kInfinity;
  if (probed.valid[1] == 0 || x.hi == kInfinity) result.hi = kInfinity;
  return result;
}

Bounds CastOrCall(const Expression& node, Ranges arguments) {
  if (!HasBounds(node.type)) return {};
  const Function* function = node.function;
  const Bounds x = arguments[0].bounds;
  const Trend trend = TrendOf(node);
  Bounds result;
  if (trend == Trend::kRising) {
    result = AtEnds(node, x);
  } else if (trend == Trend::kNearlyRising) {
    constexpr double kLargest = std::numeric_limits<double>::max();
    Bounds ends = AtEnds(node, x);
    if (ends.empty()) std::swap(ends.lo, ends.hi);
    result = Widen({std::min(ends.lo, kLargest), std::max(ends.hi, -kLargest)}, 0x1p-48);
    // Errors among the smallest doubles are not relative. None of these functions changes a sign.
    result = result + Bounds{ends.lo == 0 ? 0 : -0x1p-1070, 0x1p-1070};
  } else if (function == nullptr || function->range != nullptr) {
    result = function == nullptr ? CastRange(node, arguments) : function->range(node, arguments);
    if (!IsReal(node.type)) result = CoverRounding(result);
  } else if (x.hi - x.lo < function->cycle) {
    const Bounds ends = AtEnds(node, x);
    if (ends.finite() && !ends.empty()) result = ends;
  }
  if (function != nullptr) result = Intersect(result, function->limits);
  if (IsReal(node.type) || result.finite() || result.empty()) return result;
  const Bounds all = StoredBounds(node.type);
  return {all.Clamp(result.lo), all.Clamp(result.hi)};
}

// Works in stored units.
class RangeFinder {
 public:
  explicit RangeFinder(std::span<const ValueRange> inputs) : inputs_(inputs) {}

  ValueRange Find(const Expression& node) {
    if (node.op == Op::kConstant) return StoredRange(node.value);
    const ValueRange range = FindUnaided(node);
    return facts_.size() == 0 ? range : facts_.Narrow(node, range);
  }

 private:
  ValueRange FindUnaided(const Expression& node) {
    switch (node.op) {
      case Op::kInput: {
        const auto [bounds, may_be_null] = inputs_[node.index];
        return {bounds.empty() ? Bounds::Empty() : ToStored(bounds, node.type), may_be_null};
      }
      case Op::kAnd:
      case Op::kOr:
        return Connective(node);
      case Op::kIsNull: {
        const ValueRange child = Find(*node.children[0]);
        return {Truths(!child.bounds.empty(), child.may_be_null), false};
      }
      case Op::kCase:
        return Case(node);
      case Op::kCoalesce:
        return Coalesce(node);
      default:
        return Apply(node);
    }
  }

  ValueRange Apply(const Expression& node) {
    const size_t count = node.op == Op::kIn ? 1 : node.children.size();
    if (count > kMaxParameters) return {StoredBounds(node.type), true};
    std::array<ValueRange, kMaxParameters> arguments;
    const bool is_strict = node.function == nullptr || node.function->is_strict;
    bool any_null = node.function != nullptr && node.function->fails_to_null;
    bool all_null = true;
    for (size_t i = 0; i < count; ++i) {
      arguments[i] = Find(*node.children[i]);
      if (is_strict && arguments[i].bounds.empty()) return {Bounds::Empty(), true};
      any_null |= arguments[i].may_be_null;
      all_null &= arguments[i].may_be_null;
    }
    const Bounds a = arguments[0].bounds;
    const Bounds b = arguments[1].bounds;
    if (node.op == Op::kCast || node.op == Op::kCall) {
      const bool may_be_null = is_strict || IsText(node.type) ? any_null : all_null;
      return {CastOrCall(node, {arguments.data(), count}), may_be_null};
    }
    if (node.op == Op::kNot) return {{1 - a.hi, 1 - a.lo}, any_null};
    if (node.op == Op::kIn) return {Among(node, a), any_null};
    return {IsComparison(node.op) ? Compare(node.op, a, b) : Arithmetic(node, a, b), any_null};
  }

  ValueRange Connective(const Expression& node) {
    const bool is_or = node.op == Op::kOr;
    bool may_decide = false;    // some child can be false in AND, or true in OR
    bool may_pass = true;       // all children can be the opposite
    bool may_stay_open = true;  // all can be the opposite or NULL
    bool any_null = false;
    for (const ExpressionPtr& child : node.children) {
      const auto [truths, may_be_null] = Find(*child);
      const bool passes = truths.Contains(is_or ? 0 : 1);
      may_decide |= truths.Contains(is_or ? 1 : 0);
      may_pass &= passes;
      may_stay_open &= passes || may_be_null;
      any_null |= may_be_null;
      if (!may_stay_open) break;
    }
    return {is_or ? Truths(may_pass, may_decide) : Truths(may_decide, may_pass),
            may_stay_open && any_null};
  }

  ValueRange Case(const Expression& node) {
    const size_t outer_facts = facts_.size();
    ValueRange result{Bounds::Empty(), false};
    const auto include = [&](const Expression& branch) {
      const ValueRange range = Find(branch);
      result = {Hull(result.bounds, range.bounds), result.may_be_null || range.may_be_null};
    };
    bool reaches_else = true;
    for (size_t i = 0; reaches_else && i + 1 < node.children.size(); i += 2) {
      const Expression& condition = *node.children[i];
      const ValueRange truths = Find(condition);
      if (truths.NeverTrue()) continue;
      const size_t earlier_facts = facts_.size();
      facts_.AssumeTrue(condition);
      include(*node.children[i + 1]);
      facts_.Truncate(earlier_facts);
      facts_.AssumeNotTrue(condition);
      reaches_else = !truths.SurelyTrue();
    }
    if (reaches_else) include(*node.children.back());
    facts_.Truncate(outer_facts);
    return result;
  }

  ValueRange Coalesce(const Expression& node) {
    Bounds bounds = Bounds::Empty();
    for (const ExpressionPtr& child : node.children) {
      const ValueRange range = Find(*child);
      bounds = Hull(bounds, range.bounds);
      if (!range.may_be_null) return {bounds, false};
    }
    return {bounds, true};
  }

  std::span<const ValueRange> inputs_;
  Facts facts_;
};

ValueRange InOwnUnits(ValueRange range, Type type) {
  return {range.bounds.empty() ? Bounds::Empty() : FromStored(range.bounds, type),
          range.may_be_null};
}

bool IsFiniteConstant(const Expression& node) {
  return node.op == Op::kConstant && !node.value.is_null() && std::isfinite(node.value.ToDouble());
}

bool IsPositiveConstant(const Expression& node) {
  return IsFiniteConstant(node) && node.value.ToDouble() > 0;
}

}  // namespace
}  // namespace scalar

ValueRange RangeOfValue(const Value& value) {
  return scalar::InOwnUnits(scalar::StoredRange(value), value.type());
}

ValueRange RangeOf(const Expression& expression, std::span<const ValueRange> inputs) {
  return scalar::InOwnUnits(scalar::RangeFinder(inputs).Find(expression), expression.type);
}

bool IsNonDecreasing(const Expression& expression) {
  const auto& children = expression.children;
  const auto rises_beside = [&](size_t varying, bool (*is_fit)(const Expression&)) {
    return is_fit(*children[1 - varying]) && IsNonDecreasing(*children[varying]);
  };
  switch (expression.op) {
    case Op::kInput:
      return true;
    case Op::kAdd:
      return rises_beside(0, scalar::IsFiniteConstant) || rises_beside(1, scalar::IsFiniteConstant);
    case Op::kSubtract:
      return rises_beside(0, scalar::IsFiniteConstant);
    case Op::kMultiply:
      return rises_beside(0, scalar::IsPositiveConstant) ||
             rises_beside(1, scalar::IsPositiveConstant);
    case Op::kDivide:
      return rises_beside(0, scalar::IsPositiveConstant);
    case Op::kGreater:
    case Op::kGreaterEqual:
      return rises_beside(0, [](const Expression& limit) {
        return limit.op == Op::kConstant && !limit.value.is_null();
      });
    default:
      return scalar::TrendOf(expression) == scalar::Trend::kRising &&
             (expression.op == Op::kCast || !expression.function->fails_to_null) &&
             IsNonDecreasing(*children[0]);
  }
}

}  // namespace circa
