#include "expression/range.h"

#include <gtest/gtest.h>

#include <cmath>
#include <optional>

#include "circa/error.h"
#include "expression/build.h"
#include "expression/evaluate.h"
#include "expression/sort.h"
#include "tests/expression/random_expression.h"

namespace circa {
namespace {

constexpr uint64_t kSeeds = 30'000;
constexpr uint32_t kRows = 12;

// The result of each row, or nothing where it fails.
std::vector<std::optional<Value>> Results(const Expression& expression,
                                          const std::vector<Vector>& columns) {
  std::vector<std::optional<Value>> results(kRows);
  for (uint32_t row = 0; row < kRows; ++row) {
    std::vector<Vector> cells;
    std::vector<const Vector*> inputs;
    cells.reserve(columns.size());
    for (const Vector& column : columns)
      inputs.push_back(&cells.emplace_back(column.Take({&row, 1})));
    try {
      results[row] = Evaluate(expression, inputs, 1).At(0);
    } catch (const Error&) {
      results[row].reset();
    }
  }
  return results;
}

ValueRange RangeOfColumn(const Vector& column) {
  ValueRange range{Bounds::Empty(), false};
  for (size_t row = 0; row < column.size; ++row) {
    range = {Hull(range.bounds, RangeOfValue(column.At(row)).bounds),
             range.may_be_null || column.IsNull(row)};
  }
  return range;
}

// In long doubles, which tell apart what doubles round together.
bool Admits(const ValueRange& range, const Value& value) {
  if (value.is_null()) return range.may_be_null;
  const Type type = value.type();
  if (type.id == TypeId::kInterval) return range.bounds == Bounds{};
  const long double unit = PowerOfTen(type.id == TypeId::kDecimal ? type.scale : 0);
  const long double number = IsReal(type) ? value.real() : value.integer() / unit;
  if (std::isnan(number)) return range.bounds.hi == kInfinity;
  return range.bounds.lo <= number && number <= range.bounds.hi;
}

std::string Show(const std::optional<Value>& value) {
  return !value ? "error" : value->is_null() ? "NULL" : FormatValue(*value, {});
}

// How many random expressions take a value outside their range, once `alter` has changed that.
int CountMisses(uint64_t seeds, void (*alter)(ValueRange&), std::string& examples) {
  int misses = 0;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    RandomExpressions random(seed);
    const Type type = random.NextType();
    const std::vector<Type> types = {type, random.Next(2) == 0 ? type : random.NextType()};
    const auto [expression, text] = random.NextExpression(types, 1 + static_cast<int>(seed % 3));
    const std::vector<Vector> columns = {random.NextColumn(types[0], kRows),
                                         random.NextColumn(types[1], kRows)};
    std::vector<ValueRange> inputs = {RangeOfColumn(columns[0]), RangeOfColumn(columns[1])};
    if (random.Next(10) == 0) inputs[0] = {};
    ValueRange range = RangeOf(*expression, inputs);
    EXPECT_FALSE(std::isnan(range.bounds.lo) || std::isnan(range.bounds.hi)) << text;
    alter(range);
    const auto results = Results(*expression, columns);
    for (uint32_t row = 0; row < kRows; ++row) {
      if (!results[row] || Admits(range, *results[row])) continue;
      if (++misses <= 10) {
        examples += testing::PrintToString(seed) + ": " + text + " of " + Show(columns[0].At(row)) +
                    ", " + Show(columns[1].At(row)) + " is " + Show(results[row]) + ", outside " +
                    testing::PrintToString(std::pair(range.bounds.lo, range.bounds.hi)) + "\n";
      }
      break;
    }
  }
  return misses;
}

TEST(RangeTest, ContainsEveryResult) {
  std::string examples;
  EXPECT_EQ(CountMisses(kSeeds, [](ValueRange&) {}, examples), 0) << examples;
}

TEST(RangeTest, IsOftenSoTightThatOneStepLessMisses) {
  std::string examples;
  const auto shrink = [](ValueRange& range) {
    range.bounds.hi = std::nextafter(range.bounds.hi, -kInfinity);
  };
  EXPECT_GT(CountMisses(1000, shrink, examples), 400);
}

TEST(RangeTest, NonDecreasingExpressionsKeepOrderAndNulls) {
  int checked = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    RandomExpressions random(seed);
    const Type type = random.NextType();
    const auto [expression, text] = random.NextExpression({type}, 1 + static_cast<int>(seed % 2));
    if (!IsNonDecreasing(*expression)) continue;
    ++checked;
    const Vector values = random.NextColumn(type, kRows);
    const SortColumn by{&values};
    const Vector sorted = values.Take(SortRows({&by, 1}, kRows, kRows));
    const auto results = Results(*expression, {sorted});
    std::optional<Value> last;
    for (uint32_t row = 0; row < kRows; ++row) {
      if (!results[row]) continue;
      const Value& result = *results[row];
      ASSERT_EQ(result.is_null(), sorted.IsNull(row)) << text;
      if (result.is_null()) continue;
      const bool falls = last && (IsReal(result.type()) ? SqlLess(result.real(), last->real())
                                                        : result.integer() < last->integer());
      ASSERT_FALSE(falls) << text << " falls from " << Show(last) << " to " << Show(result);
      last = result;
    }
  }
  EXPECT_GT(checked, 1000);
}

class KnownRangeTest : public testing::Test {
 protected:
  static ExpressionPtr Call(std::string_view name, std::vector<ExpressionPtr> arguments) {
    return MakeCall(name, std::move(arguments), {});
  }
  static Bounds Of(const ExpressionPtr& expression, Bounds input) {
    const ValueRange range{input, false};
    return RangeOf(*expression, {&range, 1}).bounds;
  }

  ExpressionPtr integer_ = MakeInput(0, {TypeId::kInteger});
  ExpressionPtr price_ = MakeInput(0, Type::Decimal(15, 2));
  ExpressionPtr date_ = MakeInput(0, {TypeId::kDate});
  ExpressionPtr zero_ = MakeNumberLiteral("0");
  ExpressionPtr ten_ = MakeNumberLiteral("10");
};

TEST_F(KnownRangeTest, DecimalsLoseNothingToRounding) {
  EXPECT_EQ(Of(Call("<=", {price_, MakeNumberLiteral("0.07")}), {0.01, 0.07}), Bounds::Point(1));
  EXPECT_EQ(Of(Call("*", {price_, ten_}), {0.1, 0.3}), (Bounds{1, 3}));
}

TEST_F(KnownRangeTest, ABranchKnowsItsCondition) {
  const auto capped = Call("case", {Call("<", {integer_, ten_}), integer_, zero_});
  EXPECT_EQ(Of(capped, {-5, 1e6}), (Bounds{-5, 9}));
  EXPECT_EQ(Of(Call("/", {ten_, Call("nullif", {integer_, zero_})}), {0, 5}), (Bounds{2, 10}));
}

TEST_F(KnownRangeTest, CyclesAreNarrowUntilTheyWrap) {
  EXPECT_EQ(Of(Call("month", {date_}), {31, 100}), (Bounds{2, 4}));
  EXPECT_EQ(Of(Call("month", {date_}), {31, 400}), (Bounds{1, 12}));
  EXPECT_EQ(Of(Call("year", {date_}), {31, 400}), (Bounds{1970, 1971}));
  EXPECT_EQ(Of(Call("%", {integer_, ten_}), {23, 27}), (Bounds{3, 7}));
  EXPECT_EQ(Of(Call("%", {integer_, ten_}), {23, 31}), (Bounds{0, 9}));
}

}  // namespace
}  // namespace circa
