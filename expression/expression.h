// Typed scalar expressions. They are immutable, and safe to share between threads.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "circa/types.h"
#include "circa/value.h"

namespace circa {

struct Function;
struct Expression;
using ExpressionPtr = std::shared_ptr<const Expression>;

enum class Op : uint8_t {
  kInput,     // column `index` of the input
  kConstant,  // `value`, which has the expression's type
  kCast,      // its one child, converted; fails on a value that does not fit

  // Arithmetic on numbers only; dates and intervals go through kCall. The operands have the type of
  // the result, except that decimal operands may have another precision, and that the scales of a
  // decimal product's operands add up to its own. Overflow of the type is an error.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,  // FLOAT or DOUBLE
  kNegate,

  // Both operands have the same type. If just one is constant, it is the second.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kIn,  // the first child equals one of the others, which are constants of its type, not NULL

  kAnd,  // two or more children
  kOr,
  kNot,
  kIsNull,

  kCase,      // condition, result, condition, result, …, and the result of ELSE
  kCoalesce,  // the first child that is not NULL
  kCall,      // `function`
};

struct Expression {
  Op op = Op::kConstant;
  Type type;
  std::vector<ExpressionPtr> children;
  int index = 0;
  Value value;
  const Function* function = nullptr;
  TimeZone zone;  // for casts and calls that involve TIMESTAMPTZ

  // The rest is set by expression/build.h, for its own use.
  bool is_literal = false;               // a constant that takes the type of the operand it meets
  uint32_t nodes = 1;                    // in the tree, counting a shared child each time
  std::shared_ptr<const void> prepared;  // derived from constant children, such as a pattern
};

ExpressionPtr MakeInput(int index, Type type);
ExpressionPtr MakeConstant(Value value);

// Whether the two compute the same thing in the same way.
bool SameExpression(const Expression& a, const Expression& b);

// The inputs that it reads, ascending and without repeats.
std::vector<int> InputsOf(const Expression& expression);

// The SQL name of a kCall's function, in lower case: "like" for LIKE, whose children are the text
// and the pattern.
std::string_view FunctionName(const Expression& call);

}  // namespace circa
