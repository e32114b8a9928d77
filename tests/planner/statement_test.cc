#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/planner/binding.h"

namespace circa {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using namespace std::string_literals;

std::vector<std::string> NamesOf(const BoundQuery& query) {
  std::vector<std::string> names;
  for (const OutputColumn& output : query.outputs) names.push_back(output.name);
  return names;
}

TEST(ParseStatement, ReadsSetAndDrop) {
  for (const char* sql : {"SET TimeZone = 'Asia/Tokyo'", "set time zone 'Asia/Tokyo';",
                          "SET SESSION timezone TO \"Asia/Tokyo\""}) {
    EXPECT_EQ(ParseStatement(sql).kind, StatementKind::kSetTimeZone);
    EXPECT_EQ(ParseStatement(sql).time_zone, "Asia/Tokyo");
  }
  EXPECT_EQ(ParseStatement("SET TimeZone = UTC").time_zone, "UTC");
  for (const char* sql : {"RESET TimeZone", "SET TimeZone = DEFAULT", "SET TIME ZONE LOCAL"}) {
    EXPECT_EQ(ParseStatement(sql).kind, StatementKind::kSetTimeZone);
    EXPECT_EQ(ParseStatement(sql).time_zone, "");
  }
  const ParsedStatement drop = ParseStatement("DROP TABLE IF EXISTS \"My \"\"table\"\"\"");
  EXPECT_EQ(drop.kind, StatementKind::kDropTable);
  EXPECT_EQ(drop.table, "My \"table\"");
  EXPECT_TRUE(drop.if_exists);
  EXPECT_FALSE(ParseStatement("DROP TABLE t").if_exists);
}

TEST(ParseStatement, PositionsCountCharactersOfTheOriginalText) {
  EXPECT_THAT(ErrorOf("SELECT 'ééé', a // 2 == 1, INTERVAL 1 DAY,, b"),
              StartsWith("line 1, column 43: syntax error at \",\""));
  EXPECT_THAT(ErrorOf("SELECT /* é\n é */ a AS \"é\",\r\n\t'é' || prise FROM t"),
              StartsWith("line 3, column 9: unknown column \"prise\". Did you mean \"Price\"?"));
  EXPECT_EQ(ErrorOf("SELECT 'é', 'open"), "line 1, column 13: unterminated quoted string");
  EXPECT_EQ(ErrorOf("SELECT a +"), "line 1, column 11: syntax error at the end of the statement");
}

TEST(ParseStatement, TakesOnlyText) {
  EXPECT_THAT(ErrorOf("SELECT 1\0, 2"s), HasSubstr("column 9: the statement holds a NUL"));
  EXPECT_THAT(ErrorOf("SELECT 'a\xE9'"), HasSubstr("column 10: the statement is not valid UTF-8"));
  EXPECT_THAT(ErrorOf("SELECT E'\\xE9'"), HasSubstr("invalid byte sequence"));
  EXPECT_THAT(ErrorOf(" -- nothing"), HasSubstr("the statement is empty"));
  EXPECT_THAT(NamesOf(BindSql("\uFEFFSELECT\u00A0a AS \"x\u00A0y\" FROM t")),
              ElementsAre("x\u00A0y"));
}

TEST(Bind, TakesParametersInEitherStyle) {
  const std::vector<Value> values = {Value::Integer(7), Value::Integer(3)};
  for (const char* sql :
       {"SELECT a FROM t LIMIT?OFFSET?", "SELECT '?' FROM t OFFSET $2 LIMIT $1"}) {
    const BoundQuery query = BindSql(sql, values);
    EXPECT_EQ(query.limit, 7);
    EXPECT_EQ(query.offset, 3);
  }
  EXPECT_EQ(BindSql("SELECT ?*-?", values).outputs[0].expression->value.integer(), -21);
  EXPECT_THAT(ErrorOf("SELECT ?", values), HasSubstr("takes 1 parameter, but got 2"));
  EXPECT_THAT(ErrorOf("SELECT ?, $2", values), HasSubstr("not both"));
  EXPECT_THAT(ErrorOf("SELECT 1 LIMIT ?", {Value::Integer(-1)}),
              HasSubstr("LIMIT takes a constant"));
}

TEST(Bind, ListsEachKeyAndAggregateOnce) {
  const BoundQuery query = BindSql(
      "SELECT avg(price) AS p, S, count(*), count(1), mean(t.PRICE), count(*) FILTER (f) FROM t "
      "GROUP BY s, 2, 'constant' HAVING count() > 1 ORDER BY p DESC NULLS FIRST, max(b)");
  ASSERT_EQ(query.keys.size(), 1);
  EXPECT_EQ(query.keys[0]->index, 2);
  ASSERT_EQ(query.aggregates.size(), 4);
  EXPECT_EQ(query.aggregates[1].argument, nullptr);
  std::vector<int> inputs;
  for (const OutputColumn& output : query.outputs) inputs.push_back(output.expression->index);
  EXPECT_THAT(inputs, ElementsAre(1, 0, 2, 2, 1, 3));
  EXPECT_THAT(InputsOf(*query.having), ElementsAre(2));
  ASSERT_EQ(query.order.size(), 2);
  EXPECT_TRUE(query.order[0].descending && query.order[0].nulls_first);
  EXPECT_FALSE(query.order[1].descending || query.order[1].nulls_first);
  EXPECT_EQ(query.order[1].expression->index, 4);
}

TEST(Bind, TellsQuantilesApartByTheirFraction) {
  const BoundQuery query = BindSql(
      "SELECT median(a), quantile_cont(a, ?), quantile_cont(a, 0.1), quantile(a, 0.5), "
      "percentile_cont(?) WITHIN GROUP (ORDER BY a DESC), median(s) FROM t",
      {Value::Real(0.5), Value::Real(0.9)});
  std::vector<int> inputs;
  for (const OutputColumn& output : query.outputs) inputs.push_back(output.expression->index);
  ASSERT_THAT(inputs, ElementsAre(0, 0, 1, 2, 1, 3));
  EXPECT_EQ(query.aggregates[1].fraction, 0.1);
  EXPECT_EQ(query.aggregates[0].argument->op, Op::kInput);
  EXPECT_EQ(query.aggregates[0].type.id, TypeId::kDouble);
  EXPECT_EQ(query.aggregates[3].function, AggregateFunction::kQuantileDisc);
}

TEST(InspectStatement, ListsEachNameOnce) {
  const StatementNames names = InspectStatement(
      "SELECT x.Year, count(*), sum(v) FILTER (\"w w\") FROM Sales x WHERE V > 0 "
      "GROUP BY ALL ORDER BY ALL ERROR WITHIN 1%");
  EXPECT_THAT(names.tables, ElementsAre("Sales"));
  EXPECT_THAT(names.columns, ElementsAre("Year", "v", "w w"));
  EXPECT_FALSE(names.all_columns);
  EXPECT_TRUE(names.has_budget);
  EXPECT_TRUE(InspectStatement("SELECT t.* FROM t").all_columns);
  EXPECT_FALSE(InspectStatement("SELECT t.* FROM t").has_budget);
  EXPECT_THAT(InspectStatement("SELECT 1").tables, IsEmpty());
}

TEST(Describe, NamesAndValuesStayText) {
  for (const std::string& odd : {"a\" FROM t; --"s, "it's ?"s, "select"s, "1"s, "x.y\\"s, "*"s,
                                 "é\nERROR WITHIN 1%"s, std::string(200, 'n')}) {
    const DescribedStatement described =
        Describe({.table = odd,
                  .measures = {{AggregateFunction::kMax, odd, odd + "!"}, {}},
                  .where = {{odd, Comparison::kGreater, Value::Text(odd)}},
                  .group_by = {odd}});
    const ParsedStatement statement = ParseStatement(described.sql);
    const auto table = std::make_shared<Table>();
    table->fields = {{"other", {TypeId::kInteger}}, {odd, {TypeId::kVarchar}}};
    const BoundQuery query =
        Bind(statement, [&](std::string_view) { return table; }, described.parameters, TimeZone());
    EXPECT_THAT(InspectStatement(described.sql).tables, ElementsAre(odd));
    EXPECT_THAT(NamesOf(query), ElementsAre(odd, odd + "!", "count_star()"));
    EXPECT_EQ(query.filter->op, Op::kGreater);
    EXPECT_EQ(query.filter->children[1]->value, Value::Text(odd));
    EXPECT_EQ(query.aggregates[0].argument->index, 1);
    EXPECT_EQ(query.order.size(), 1);
    EXPECT_FALSE(query.has_budget);
  }
}

TEST(Describe, KeepsTheBudgetToTheLastBit) {
  for (int i = 1; i < 500; ++i) {
    const Budget budget = {ErrorBudget{1.0 / i, 1e-7 * i, 0.07 / i}, 1 - 0.3 / i, 0.011 / i};
    EXPECT_EQ(BindSql(Describe({.table = "t", .measures = {{}}, .budget = budget}).sql).budget,
              budget);
  }
}

TEST(Describe, KeepsAFraction) {
  QueryDescription query = {.table = "t", .measures = {{AggregateFunction::kQuantileCont, "a"}}};
  for (const double fraction : {0.0, 1e-7, 0.07, 1.0 / 3, 1.0}) {
    query.measures[0].fraction = fraction;
    EXPECT_DOUBLE_EQ(BindSql(Describe(query).sql).aggregates[0].fraction, fraction);
  }
  query.measures[0].fraction = -0.5;
  EXPECT_THROW(Describe(query), Error);
}

TEST(Describe, RefusesAnIncompleteDescription) {
  EXPECT_THROW(Describe({.table = "t"}), Error);
  EXPECT_THROW(Describe({.measures = {{}}}), Error);
  EXPECT_THROW(Describe({.table = "t", .measures = {{AggregateFunction::kSum}}}), Error);
}

}  // namespace
}  // namespace circa
