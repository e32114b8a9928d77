// Logic, and the forms that choose among their arguments.
#include <algorithm>

#include "base/refusal.h"
#include "circa/error.h"
#include "expression/coercion.h"
#include "expression/node.h"
#include "expression/operators.h"

namespace circa::scalar {
namespace {

bool IsTruth(const ExpressionPtr& x, bool truth) {
  return IsConstant(x) && x->value == Value::Boolean(truth);
}

template <Op kOp>
ExpressionPtr BindConnective(Request& request) {
  constexpr bool kDecisive = kOp == Op::kOr;
  Arguments children;
  for (const ExpressionPtr& child : CastAll(request.arguments, kBoolean, {})) {
    if (IsTruth(child, kDecisive)) return child;
    if (child->op == kOp) {
      children.insert(children.end(), child->children.begin(), child->children.end());
    } else if (!IsTruth(child, !kDecisive)) {
      children.push_back(child);
    }
  }
  if (children.empty()) return MakeBoolean(!kDecisive);
  return children.size() == 1 ? children[0] : MakeNode(kOp, kBoolean, std::move(children));
}

ExpressionPtr BindNot(Request& request) {
  const ExpressionPtr child = MakeCondition(request.arguments[0]);
  if (child->op == Op::kNot) return child->children[0];
  if (IsComparison(child->op)) return MakeNode(Opposite(child->op), kBoolean, child->children);
  return MakeNode(Op::kNot, kBoolean, {child});
}

ExpressionPtr BindIsNull(Request& request) {
  return MakeNode(Op::kIsNull, kBoolean, request.arguments);
}

ExpressionPtr BindCase(Request& request) {
  Arguments& given = request.arguments;
  if (given.size() % 2 == 0) given.push_back(MakeNull({}));
  Arguments results = {given.back()};
  for (size_t i = 1; i < given.size(); i += 2) results.push_back(given[i]);
  const Type type = CommonType(results, Meeting::kResult, request.name);
  results = CastAll(results, type, request.zone);

  Arguments children;
  ExpressionPtr otherwise = results[0];
  for (size_t branch = 1; branch < results.size(); ++branch) {
    const ExpressionPtr condition = MakeCondition(given[2 * branch - 2]);
    if (IsTruth(condition, true)) {
      otherwise = results[branch];
      break;
    }
    if (!IsConstant(condition)) children.insert(children.end(), {condition, results[branch]});
  }
  if (children.empty() || type == Type{}) return otherwise;
  children.push_back(std::move(otherwise));
  return MakeNode(Op::kCase, type, std::move(children));
}

ExpressionPtr BindCoalesce(Request& request) {
  const Type type = CommonType(request.arguments, Meeting::kResult, request.name);
  Arguments children;
  for (const ExpressionPtr& child : CastAll(request.arguments, type, request.zone)) {
    if (IsNullConstant(child)) continue;
    children.push_back(child);
    if (IsConstant(child)) break;
  }
  if (children.empty()) return MakeNull(type);
  return children.size() == 1 ? children[0] : MakeNode(Op::kCoalesce, type, std::move(children));
}

ExpressionPtr BindNullIf(Request& request) {
  const ExpressionPtr equal = MakeCall("=", request.arguments, request.zone);
  return MakeCall("case", {equal, MakeNull({}), request.arguments[0]}, request.zone);
}

// Of two arguments. It ignores NULLs.
template <bool kGreatest>
void Extreme(Call& call) {
  const Operand& left = call.arguments[0];
  const Operand& right = call.arguments[1];
  VisitPhysical(left.type, [&]<typename T>(T) {
    const auto pick = [](T a, T b) { return (kGreatest ? SqlLess(a, b) : SqlLess(b, a)) ? b : a; };
    if (left.valid == nullptr && right.valid == nullptr) return MapRows<T, T, T>(call, pick);
    T* results = call.results<T>();
    for (size_t row = 0; row < call.rows; ++row) {
      if (!call.IsLive(row) || (left.IsNull(row) && right.IsNull(row))) {
        results[row] = T{};
        call.SetNull(row);
        continue;
      }
      results[row] = pick((left.IsNull(row) ? right : left).At<T>(row),
                          (right.IsNull(row) ? left : right).At<T>(row));
    }
  });
}

template <bool kGreatest>
Bounds ExtremeRange(const Expression& /*call*/, Ranges arguments) {
  Bounds bounds = Hull(arguments[0].bounds, arguments[1].bounds);
  for (const ValueRange& argument : arguments) {
    if (argument.may_be_null) continue;
    if (kGreatest) bounds.lo = std::max(bounds.lo, argument.bounds.lo);
    if (!kGreatest) bounds.hi = std::min(bounds.hi, argument.bounds.hi);
  }
  return bounds;
}

template <bool kGreatest>
ExpressionPtr BindExtreme(Request& request) {
  static constexpr Function kFunction{.name = kGreatest ? "greatest" : "least",
                                      .kernel = Extreme<kGreatest>,
                                      .range = ExtremeRange<kGreatest>,
                                      .is_strict = false};
  const Type type = CommonType(request.arguments, Meeting::kResult, request.name);
  if (type == kInterval) {
    throw MissingFeature(
        "greatest and least of intervals are not supported: compare them in a CASE");
  }
  // A balanced tree of pairs stays shallow however many arguments there are.
  Arguments level = CastAll(request.arguments, type, request.zone);
  for (size_t step = 1; step < level.size(); step *= 2) {
    for (size_t i = 0; i + step < level.size(); i += 2 * step) {
      level[i] = MakeCallNode(kFunction, type, {level[i], level[i + step]});
    }
  }
  return level[0];
}

constexpr Binder kBinders[] = {
    {"and", 1, kAnyNumber, BindConnective<Op::kAnd>},
    {"or", 1, kAnyNumber, BindConnective<Op::kOr>},
    {"not", 1, 1, BindNot},
    {"is_null", 1, 1, BindIsNull},
    {"case", 2, kAnyNumber, BindCase},
    {"if", 3, 3, BindCase},
    {"coalesce", 1, kAnyNumber, BindCoalesce},
    {"ifnull", 2, 2, BindCoalesce},
    {"nullif", 2, 2, BindNullIf},
    {"greatest", 1, kAnyNumber, BindExtreme<true>},
    {"least", 1, kAnyNumber, BindExtreme<false>},
};

}  // namespace

Family ConditionalFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
