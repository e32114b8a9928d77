// What binders share: making nodes, converting operands and choosing overloads.
#pragma once

#include <span>
#include <string_view>

#include "expression/build.h"
#include "expression/function.h"

namespace circa::scalar {

inline bool IsConstant(const ExpressionPtr& x) { return x->op == Op::kConstant; }
inline bool IsNullConstant(const ExpressionPtr& x) { return IsConstant(x) && x->value.is_null(); }
inline bool IsStringLiteral(const Expression& x) { return x.is_literal && IsText(x.type); }
inline bool IsUntyped(const Expression& x) { return x.type == Type{} || IsStringLiteral(x); }

inline ExpressionPtr MakeNull(Type type) { return MakeConstant(Value::Null(type)); }
inline ExpressionPtr MakeBoolean(bool value) { return MakeConstant(Value::Boolean(value)); }
inline ExpressionPtr MakeBigInt(int64_t value) { return MakeConstant(Value::Integer(value)); }

// These take children as they are, and fold constants.
ExpressionPtr Finish(Expression node);
ExpressionPtr MakeNode(Op op, Type type, Arguments children);
ExpressionPtr MakeCallNode(const Function& function, Type type, Arguments children,
                           const TimeZone& zone = {});

// The cheapest of the overloads that have the request's name, with its arguments converted.
ExpressionPtr BindOverload(const Request& request, std::span<const Function> overloads);
// The same among all families, whether or not the name has a binder.
ExpressionPtr BindOverload(const Request& request);

// Throws the Error for arguments whose types fit no form of the function.
[[noreturn]] void ThrowMismatch(const Request& request);
// An argument as `type`, which it must convert to implicitly.
ExpressionPtr ArgumentAs(const Request& request, size_t index, Type type);
// The same for an argument that must be constant. `role` names it in the error.
Value ConstantArgument(const Request& request, size_t index, Type type, std::string_view role);

// A binder for another name of a function.
template <const std::string_view& kName>
ExpressionPtr BindAs(Request& request) {
  return MakeCall(kName, std::move(request.arguments), request.zone);
}

template <const std::string_view& kName>
ExpressionPtr BindNegated(Request& request) {
  return MakeCall("not", {BindAs<kName>(request)}, {});
}

}  // namespace circa::scalar
