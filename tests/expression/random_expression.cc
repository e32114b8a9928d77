#include "tests/expression/random_expression.h"

#include <algorithm>
#include <cmath>

#include "base/bounds.h"
#include "circa/error.h"
#include "expression/build.h"
#include "expression/calendar.h"
#include "expression/cast.h"
#include "expression/evaluate.h"

namespace circa {
namespace {

using enum TypeId;

constexpr Type kTypes[] = {{kBoolean},
                           {kTinyInt},
                           {kInteger},
                           {kInteger},
                           {kBigInt},
                           {kHugeInt},
                           {kUTinyInt},
                           {kUBigInt},
                           {kFloat},
                           {kDouble},
                           {kDouble},
                           Type::Decimal(4, 2),
                           Type::Decimal(18, 6),
                           Type::Decimal(38, 25),
                           {kDate},
                           {kDate},
                           Type::Time(),
                           Type::Timestamp(),
                           Type::Timestamp(0),
                           Type::Timestamp(9),
                           Type::TimestampTz(),
                           Type::TimestampTz(9)};

// A name, and a letter for each argument: x an expression, s the same one again, k a constant of
// the first one's type, n a small integer, p a part, i an interval, c a comparison of x with k.
struct Form {
  const char* name;
  std::string_view arguments;
};

constexpr Form kForms[] = {{"+", "xx"},           {"+", "xk"},          {"+", "xi"},
                           {"+", "xn"},           {"-", "xx"},          {"-", "xk"},
                           {"-", "xi"},           {"-", "x"},           {"*", "xx"},
                           {"*", "xs"},           {"*", "xk"},          {"/", "xx"},
                           {"/", "xk"},           {"//", "xx"},         {"//", "xn"},
                           {"%", "xx"},           {"%", "xn"},          {"%", "xk"},
                           {"&", "xx"},           {"|", "xx"},          {"xor", "xx"},
                           {">>", "xn"},          {"~", "x"},           {"=", "xx"},
                           {"<>", "xk"},          {"<", "xx"},          {"<=", "xx"},
                           {">", "xk"},           {">=", "xk"},         {"in", "xkkn"},
                           {"and", "xx"},         {"or", "xxx"},        {"not", "x"},
                           {"is_null", "x"},      {"case", "xxx"},      {"case", "csk"},
                           {"case", "cks"},       {"case", "cscs"},     {"coalesce", "xx"},
                           {"nullif", "xn"},      {"greatest", "xx"},   {"least", "xxk"},
                           {"abs", "x"},          {"sign", "x"},        {"round", "x"},
                           {"round", "xn"},       {"round", "xx"},      {"trunc", "xn"},
                           {"floor", "x"},        {"ceil", "x"},        {"sqrt", "x"},
                           {"cbrt", "x"},         {"exp", "x"},         {"ln", "x"},
                           {"log2", "x"},         {"sin", "x"},         {"asin", "x"},
                           {"acos", "x"},         {"atan", "x"},        {"sinh", "x"},
                           {"cosh", "x"},         {"tanh", "x"},        {"acosh", "x"},
                           {"atanh", "x"},        {"degrees", "x"},     {"pow", "xx"},
                           {"pow", "xn"},         {"atan2", "xx"},      {"isnan", "x"},
                           {"isfinite", "x"},     {"date_part", "px"},  {"date_part", "px"},
                           {"date_trunc", "px"},  {"date_trunc", "px"}, {"date_diff", "pxx"},
                           {"time_bucket", "ix"}, {"last_day", "x"},    {"epoch_ms", "x"},
                           {"to_timestamp", "x"}, {"make_date", "x"},   {"cast", "x"},
                           {"cast", "x"},         {"cast", "x"},        {"cast", "x"},
                           {"try_cast", "x"}};

constexpr const char* kParts[] = {"century", "decade", "year", "isoyear", "quarter",  "month",
                                  "week",    "day",    "dow",  "isodow",  "doy",      "hour",
                                  "minute",  "second", "ms",   "epoch",   "yearweek", "timezone"};
constexpr const char* kIntervals[] = {"1 month",     "-13 months", "1 day",
                                      "-90 minutes", "5 hours",    "2 years 3 days"};
constexpr const char* kZones[] = {"UTC", "UTC+9", "America/St_Johns", "Pacific/Apia"};
constexpr double kReals[] = {0,       -0.0,     1,         -1,         0.5, 1e-320,
                             1.7e308, -1.7e308, kInfinity, -kInfinity, NAN};

}  // namespace

Type RandomExpressions::NextType() { return kTypes[Next(std::size(kTypes))]; }

Value RandomExpressions::NextValue(Type type) {
  const double sign = Next(3) == 0 ? -1 : 1;
  if (IsReal(type)) {
    const int exponent =
        Next(4) == 0 ? static_cast<int>(Next(160)) - 80 : -static_cast<int>(Next(12));
    const double value = Next(5) == 0
                             ? kReals[Next(std::size(kReals))]
                             : sign * std::ldexp(static_cast<double>(Next(1000)), exponent);
    return Value::Real(RoundTo(type, value), type);
  }
  const IntegerRange range = RangeOfType(type);
  if (type.id == kTime) return Value::Integer(Next(scalar::kDay + 1), type);
  if (Next(12) == 0)
    return Value::Integer(sign < 0 ? range.lo + Next(2) : range.hi - Next(2), type);
  Int128 value = Next(Next(2) == 0 ? 8 : 300);
  if (type.id >= kDate && Next(4) != 0) {
    value = type.id == kDate ? Next(25'000) : Next(2'000'000'000) * PowerOfTen(type.scale);
  } else if (Next(3) == 0) {
    value = (value << Next(100)) + Next(5);
  }
  return Value::Integer(std::clamp(sign < 0 ? -value : value, range.lo, range.hi), type);
}

Vector RandomExpressions::NextColumn(Type type, size_t rows) {
  Vector column = Vector::Repeat(NextValue(type), rows);
  const bool is_scattered = Next(3) == 0;
  const bool has_nulls = Next(3) == 0;
  const uint64_t spread = uint64_t{1} << Next(type.id > kTime ? 50 : 11);
  const IntegerRange range = type.id == kTime ? IntegerRange{0, scalar::kDay} : RangeOfType(type);
  for (size_t row = 0; row < rows; ++row) {
    if (IsReal(type)) {
      const double near = column.reals[row] + static_cast<double>(Next(spread)) / 64;
      column.reals[row] = is_scattered ? NextValue(type).real() : RoundTo(type, near);
    } else {
      const Int128 step = Next(spread);
      const Int128 near = std::min(column.IntegerAt(row), range.hi - step) + step;
      column.SetInteger(row, is_scattered ? NextValue(type).integer() : near);
    }
    if (has_nulls && Next(4) == 0) column.SetNull(row);
  }
  return column;
}

RandomExpressions::Sample RandomExpressions::NextConstant(Type type) {
  const Value value = type.id == kNull || type.id == kInterval ? Value() : NextValue(type);
  return {MakeConstant(value),
          value.is_null() ? "NULL" : FormatValue(value, {}) + "::" + type.Name()};
}

RandomExpressions::Sample RandomExpressions::NextLeaf(const std::vector<Type>& inputs) {
  if (Next(8) == 0) return NextConstant(Next(8) == 0 ? Type{} : NextType());
  const size_t index = Next(inputs.size());
  return {MakeInput(static_cast<int>(index), inputs[index]),
          "#" + std::to_string(index) + "::" + inputs[index].Name()};
}

RandomExpressions::Sample RandomExpressions::NextExpression(const std::vector<Type>& inputs,
                                                            int depth) {
  if (depth == 0) return NextLeaf(inputs);
  const Sample first = NextExpression(inputs, depth - 1);
  const auto word = [](const char* text) { return Sample{MakeStringLiteral(text), text}; };
  const auto argument = [&](char letter, bool is_first) -> Sample {
    if (letter == 'x')
      return is_first ? first : NextExpression(inputs, static_cast<int>(Next(depth)));
    if (letter == 's') return first;
    if (letter == 'p') return word(kParts[Next(std::size(kParts))]);
    if (letter == 'k') return NextConstant(first.expression->type);
    if (letter == 'n') {
      const std::string number = std::to_string(static_cast<int>(Next(12)) - 3);
      return {MakeNumberLiteral(number), number};
    }
    if (letter == 'i') {
      const Sample span = word(kIntervals[Next(std::size(kIntervals))]);
      return {MakeCast(span.expression, {kInterval}, {}), span.text};
    }
    constexpr const char* kComparisons[] = {
        "=", "<>", "<", "<=", ">", ">=", "is_not_distinct_from"};
    const std::string name = kComparisons[Next(std::size(kComparisons))];
    const Sample limit = NextConstant(first.expression->type);
    return {MakeCall(name, {first.expression, limit.expression}, {}),
            first.text + name + limit.text};
  };
  // Most forms do not fit a given type, so it tries until one does.
  while (true) {
    const Form& form = kForms[Next(std::size(kForms))];
    const TimeZone zone = TimeZone::Named(kZones[Next(std::size(kZones))]);
    const std::string name = form.name;
    if (name.ends_with("cast")) {
      const Type type = NextType();
      if (!scalar::CanCast(first.expression->type, type)) continue;
      return {(name == "cast" ? MakeCast : MakeTryCast)(first.expression, type, zone),
              name + "[" + zone.name() + "](" + first.text + " AS " + type.Name() + ")"};
    }
    std::vector<ExpressionPtr> arguments;
    std::string text = name + "[" + zone.name() + "](";
    for (size_t i = 0; i < form.arguments.size(); ++i) {
      const Sample sample = argument(form.arguments[i], i == form.arguments.find_first_of("xc"));
      arguments.push_back(sample.expression);
      text += (i == 0 ? "" : ", ") + sample.text;
    }
    try {
      return {MakeCall(name, std::move(arguments), zone), text + ")"};
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace circa
