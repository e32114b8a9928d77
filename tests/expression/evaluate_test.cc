// What the comparison with DuckDB cannot see: tiles, lifetimes, laziness and the shape of trees.
#include "expression/evaluate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <charconv>
#include <numeric>

#include "circa/error.h"
#include "expression/build.h"
#include "tests/expression/random_expression.h"

namespace circa {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Type kInteger{TypeId::kInteger};

ExpressionPtr Call(std::string_view name, std::vector<ExpressionPtr> arguments) {
  return MakeCall(name, std::move(arguments), {});
}

Vector On(const ExpressionPtr& expression, const Vector& column) {
  const Vector* input = &column;
  return Evaluate(*expression, {&input, 1}, column.size);
}

Vector Counting(size_t rows) {
  Vector column(kInteger, rows);
  std::iota(column.integers.begin(), column.integers.end(), 0);
  return column;
}

std::string Show(const Vector& column, size_t row) {
  const std::string text = column.IsNull(row) ? "NULL" : FormatValue(column.At(row), {});
  return text == "-nan" ? "nan" : text;
}

TEST(EvaluateTest, ARowDoesNotDependOnItsNeighbours) {
  constexpr uint32_t kKinds = 16;
  int compared = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    RandomExpressions random(seed);
    const Type type = random.NextType();
    const auto [expression, text] = random.NextExpression({type}, 3);
    Vector kinds = random.NextColumn(type, kKinds);
    std::vector<std::string> alone(kKinds);
    std::vector<uint32_t> good;
    for (uint32_t row = 0; row < kKinds; ++row) {
      // Whatever a NULL row holds must not matter.
      if (kinds.IsNull(row) && !IsReal(type)) kinds.SetInteger(row, RangeOfType(type).hi);
      try {
        alone[row] = Show(On(expression, kinds.Take({&row, 1})), 0);
        good.push_back(row);
      } catch (const Error&) {
        ASSERT_THROW(On(expression, kinds), Error) << text;
      }
    }
    if (good.empty()) continue;
    std::vector<uint32_t> rows(2100);
    for (uint32_t& row : rows) row = good[random.Next(good.size())];
    const Vector together = On(expression, kinds.Take(rows));
    for (size_t i = 0; i < rows.size(); i += 31)
      ASSERT_EQ(Show(together, i), alone[rows[i]]) << text;
    ++compared;
  }
  EXPECT_GT(compared, 700);
}

TEST(EvaluateTest, ARowFailsOnlyInAChildThatItNeeds) {
  const ExpressionPtr x = MakeInput(0, kInteger);
  const ExpressionPtr zero = MakeNumberLiteral("0");
  const ExpressionPtr quotient = Call("//", {MakeNumberLiteral("6"), x});
  const ExpressionPtr is_zero = Call("=", {x, zero});
  const Vector column = Counting(3);
  const auto values = [&](const ExpressionPtr& expression) {
    return On(expression, column).integers;
  };
  using testing::ElementsAre;
  EXPECT_THAT(values(Call("case", {is_zero, zero, quotient})), ElementsAre(0, 6, 3));
  EXPECT_THAT(values(Call("coalesce", {Call("case", {is_zero, zero}), quotient})),
              ElementsAre(0, 6, 3));
  EXPECT_THAT(values(Call("or", {is_zero, quotient})), ElementsAre(1, 1, 1));
  EXPECT_THAT(values(Call("and", {x, quotient})), ElementsAre(0, 1, 1));
  EXPECT_THAT([&] { values(Call("and", {is_zero, quotient})); },
              ThrowsMessage<Error>(HasSubstr("6 // 0: division by zero")));
}

TEST(EvaluateTest, TextsOutliveTheInputAndTheExpression) {
  const std::string long_text(100, 'x');
  Vector result;
  {
    const ExpressionPtr text = MakeInput(0, {TypeId::kVarchar});
    const Vector digits = On(MakeCast(MakeInput(0, kInteger), text->type, {}), Counting(3000));
    const auto is = [&](const char* digit) {
      return Call("starts_with", {text, MakeStringLiteral(digit)});
    };
    result = On(Call("case", {is("0"), MakeStringLiteral(long_text), is("1"), text,
                              Call("reverse", {text})}),
                digits);
  }
  const Vector overwriting = Vector::Repeat(Value::Text(std::string(100, 'y')), 3000);
  EXPECT_EQ(result.texts[0], long_text);
  EXPECT_EQ(result.texts[1234], "1234");
  EXPECT_EQ(result.texts[2998], "8992");
  EXPECT_TRUE(result.valid.empty());
}

TEST(EvaluateTest, ADecimalBecomesTheNearestDouble) {
  RandomExpressions random(1);
  for (int i = 0; i < 20'000; ++i) {
    const Type type = Type::Decimal(38, static_cast<int>(random.Next(39)));
    const Int128 digits = Int128{random.Next(uint64_t{1} << 62)} << 64 | random.Next(~uint64_t{0});
    const Value value = Value::Integer((i % 2 == 0 ? digits : -digits) >> random.Next(126), type);
    const std::string text = FormatValue(value, {});
    double nearest = 0;
    std::from_chars(text.data(), text.data() + text.size(), nearest);
    ASSERT_EQ(MakeCast(MakeConstant(value), {TypeId::kDouble}, {})->value.real(), nearest) << text;
  }
}

TEST(BuildTest, ComparesAColumnInItsOwnTypeWithTheSameAnswer) {
  int restated = 0;
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    RandomExpressions random(seed);
    const Vector column = random.NextColumn(random.NextType(), 16);
    const ExpressionPtr x = MakeInput(0, column.type);
    const char* name = std::array{"=", "<>", "<", "<=", ">", ">=", "in"}[seed % 7];
    const Type other = random.NextType();
    ExpressionPtr constant;
    Vector expected;
    try {
      // A constant near a row, and the answer when it is a column too, which forces the casts.
      constant = MakeCast(MakeConstant(column.At(0)), other, {});
      const Vector repeated = Evaluate(*constant, {}, column.size);
      const std::array inputs = {&column, &repeated};
      expected = Evaluate(*Call(name, {x, MakeInput(1, other)}), inputs, column.size);
    } catch (const Error&) {
      continue;
    }
    const ExpressionPtr comparison = Call(name, {x, constant});
    const Vector found = On(comparison, column);
    for (size_t row = 0; row < column.size; ++row) {
      ASSERT_EQ(found.At(row), expected.At(row)) << Show(column, row) << name << other.Name();
    }
    restated +=
        other != column.type && !comparison->children.empty() && comparison->children[0] == x;
  }
  EXPECT_GT(restated, 1000);
}

// The shapes that expression.h promises to the scan.
void CheckShape(const Expression& node) {
  const auto& children = node.children;
  for (const ExpressionPtr& child : children) CheckShape(*child);
  if (node.op >= Op::kEqual && node.op <= Op::kIn) {
    for (const ExpressionPtr& child : children) EXPECT_EQ(child->type, children[0]->type);
    EXPECT_NE(children[0]->op, Op::kConstant);
  } else if (node.op == Op::kMultiply && node.type.id == TypeId::kDecimal) {
    EXPECT_EQ(children[0]->type.scale + children[1]->type.scale, node.type.scale);
  } else if (node.op >= Op::kAdd && node.op <= Op::kNegate) {
    for (const ExpressionPtr& child : children) {
      EXPECT_TRUE(IsNumber(node.type) && child->type.id == node.type.id &&
                  child->type.scale == node.type.scale);
    }
  }
}

TEST(BuildTest, KeepsTheShapesOfTheContract) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    RandomExpressions random(seed);
    const auto [expression, text] =
        random.NextExpression({random.NextType(), random.NextType()}, 3);
    SCOPED_TRACE(text);
    CheckShape(*expression);
    EXPECT_TRUE(SameExpression(*expression, *WithChildren(*expression, expression->children)));
  }
}

TEST(BuildTest, RefusesATreeThatDoublesAtEachLevel) {
  const auto nest = [] {
    ExpressionPtr x = MakeInput(0, kInteger);
    for (int level = 0; level < 40; ++level) x = Call("nullif", {x, MakeNumberLiteral("1")});
  };
  EXPECT_THAT(nest, ThrowsMessage<Error>(HasSubstr("too large")));
}

}  // namespace
}  // namespace circa
