// Builds typed expressions by DuckDB's rules. Each function inserts the implicit casts, folds
// constants, and throws Error, without a position, for operands that do not fit.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "circa/query.h"
#include "expression/expression.h"

namespace circa {

// `text` is a number as SQL spells it, with its sign: "-5", "1.50", "1e9". An integer takes the
// type of the operand that it meets, if it fits there.
ExpressionPtr MakeNumberLiteral(std::string_view text);
// A VARCHAR that takes the type of the operand that it meets, such as DATE.
ExpressionPtr MakeStringLiteral(std::string text);
// A parameter's value, which adapts as the literal of that value would.
ExpressionPtr MakeParameter(Value value);
// NULL, TRUE and FALSE are MakeConstant(Value()) and MakeConstant(Value::Boolean(…)).

// CAST and TRY_CAST. INTERVAL '90' DAY is MakeCall("to_days", {90}), and likewise to_years,
// to_months, to_hours, to_minutes and to_seconds.
ExpressionPtr MakeCast(ExpressionPtr child, Type type, const TimeZone& zone);
ExpressionPtr MakeTryCast(ExpressionPtr child, Type type, const TimeZone& zone);

// As the condition of WHERE, HAVING or FILTER: converted to BOOLEAN.
ExpressionPtr MakeCondition(ExpressionPtr child);

// An operator or a scalar function, by its name in lower case. Operators go by their symbols:
//   + - (one or two arguments)  * / // % ^ ** ||  & | << >>  ~ (one: bits; two: regular expression)
//   = == <> != < <= > >=  ~~ !~~ ~~* !~~* (PostgreSQL's names for LIKE and ILIKE)  !~  ^@  @
// The special forms, with their arguments in order. Negate them with "not".
//   and, or               two or more conditions
//   not, is_null          x
//   is_not_distinct_from  x, y           (x IS TRUE is is_not_distinct_from(MakeCondition(x),
//   TRUE)) in                    x, item, item, …   (any expressions) between               x, low,
//   high like, ilike           text, pattern[, escape] case                  condition, result, …[,
//   else]    (spell CASE x WHEN y with "=") coalesce              x, … nullif                x, y
//   timezone              zone name, x   (x AT TIME ZONE name)
//   date_part, extract    part name, x
//   position              text, sought   (as PostgreSQL's parser orders POSITION(sought IN text))
//   substring             text, start[, length]
//   trim, btrim, ltrim, rtrim    text[, characters]
// A constant call that fails, such as an overflow, is left unfolded: it fails if it is evaluated.
ExpressionPtr MakeCall(std::string_view name, std::vector<ExpressionPtr> arguments,
                       const TimeZone& zone);
bool HasFunction(std::string_view name);

struct TypedAggregate {
  ExpressionPtr argument;  // converted as planner/bound_query.h requires; null for count(*)
  Type type;               // of the result
};
TypedAggregate TypeAggregate(AggregateFunction function, ExpressionPtr argument);
// Unlike quantile_cont, median keeps the unit of a timestamp.
TypedAggregate TypeMedian(ExpressionPtr argument);
// Whether quantile_cont takes the type. The median of any other is a quantile_disc.
bool CanInterpolate(Type type);

// The type of a SQL name in lower case, PostgreSQL's internal ones (int4, float8, bpchar) included.
// `modifiers` are the numbers in brackets, as in DECIMAL(15,2).
Type TypeNamed(std::string_view name, std::span<const int> modifiers = {});

// The same operation on other children, which have the types of those that they replace.
ExpressionPtr WithChildren(const Expression& expression, std::vector<ExpressionPtr> children);

}  // namespace circa
