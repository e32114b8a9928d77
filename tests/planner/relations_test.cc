// The shapes that joins, derived tables and subqueries bind to. tests/sql/ checks their answers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "tests/planner/binding.h"

namespace circa {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A letter for each relation: Inner, Left or Mark, with a derived table's own in brackets.
std::string ShapeOf(const BoundQuery& query) {
  std::string shape;
  int first = 0;
  for (const Relation& relation : query.relations) {
    EXPECT_EQ(relation.first, first);
    first = relation.mark() + 1;
    if (relation.on != nullptr) {
      for (const int input : InputsOf(*relation.on)) EXPECT_LT(input, relation.mark());
    }
    shape += "ILM"[static_cast<int>(relation.kind)];
    if (relation.derived == nullptr) continue;
    EXPECT_EQ(relation.fields.size(), relation.derived->outputs.size());
    shape += '(' + ShapeOf(*relation.derived) + ')';
  }
  return shape;
}

TEST(Relations, AreDerivedOnlyWhereTheyMustBe) {
  const std::pair<const char*, const char*> cases[] = {
      {"t, u JOIN v USING (a) CROSS JOIN w", "IIII"},
      {"t LEFT JOIN u ON t.a = u.a JOIN v ON v.a = u.b", "ILI"},
      {"t RIGHT JOIN u USING (a)", "IL"},
      {"t JOIN u USING (a) RIGHT JOIN v USING (a)", "IL(II)"},
      {"t LEFT JOIN (u JOIN v USING (a)) USING (a)", "IL(II)"},
      {"t SEMI JOIN u USING (a) ANTI JOIN v USING (b)", "IMM"},
      {"t, (SELECT u.a + v.a FROM u LEFT JOIN v USING (b) ORDER BY 1)", "IIL"},
      {"(SELECT 1), t, ((SELECT 2))", "I"},
      {"(SELECT 1 a) LEFT JOIN t USING (a)", "IL"},
      {"t LEFT JOIN (SELECT a FROM u WHERE f) USING (a)", "IL"},
      {"t LEFT JOIN (SELECT a, 1 FROM u) USING (a)", "IL(I)"},
      {"t LEFT JOIN u ON t.a IN (SELECT a FROM v)", "IML"},
      {"t LEFT JOIN u ON t.a = u.a AND u.b IN (SELECT a FROM v)", "IL(IM)"},
      {"t, (SELECT DISTINCT a FROM u)", "II(I)"},
      {"(SELECT a FROM u LIMIT 3) WHERE a > 1", "I(I)"},
      {"(SELECT a, sum(b) s FROM t, (SELECT 1 FROM u) GROUP BY a) WHERE s > 1", "II"},
      {"t WHERE EXISTS (SELECT * FROM u WHERE u.a = t.a LIMIT 1)", "IM"},
      {"t WHERE EXISTS (SELECT 1 FROM u, v WHERE u.a = t.a AND u.b = v.b)", "IM(II)"},
      {"t WHERE EXISTS (SELECT 1 FROM u WHERE u.a = t.a AND t.b IN (SELECT b FROM v))", "IMM"},
      {"t WHERE a IN (SELECT DISTINCT b FROM u) OR f", "IM"},
      {"t WHERE a IN (SELECT b FROM u GROUP BY b HAVING count(*) > 1)", "IM(I)"},
      {"t WHERE a NOT IN (SELECT b FROM u)", "IMMM"},
      {"t WHERE 1 NOT IN (SELECT b FROM u)", "IMM"},
      {"t WHERE (a IN (SELECT b FROM u)) IS NULL", "IMMM"},
      {"(SELECT a FROM (SELECT a, EXISTS (SELECT 1 FROM u) FROM t))", "I"},
  };
  for (const auto& [from, shape] : cases) {
    EXPECT_EQ(ShapeOf(BindSql(std::string("SELECT * FROM ") + from)), shape) << from;
  }
}

TEST(Relations, AnOuterJoinKeepsItsConditionOutOfTheFilter) {
  const BoundQuery query =
      BindSql("SELECT t.s FROM t RIGHT JOIN u ON t.a = u.a AND u.f JOIN v ON v.b = t.b");
  const Relation& t = query.relations[1];
  EXPECT_EQ(t.name, "t");
  EXPECT_THAT(InputsOf(*t.on), ElementsAre(0, 7, t.first));
  EXPECT_THAT(InputsOf(*query.filter), ElementsAre(t.first + 1, query.relations[2].first + 1));
  EXPECT_EQ(query.outputs[0].expression->index, t.first + 2);
}

TEST(Relations, ASelectionFromAnAggregationIsThatAggregation) {
  const BoundQuery query = BindSql(
      "WITH w(k, n, m) AS (SELECT s, count(*), avg(a) FROM t GROUP BY s) "
      "SELECT m * 2, k FROM w WHERE m > 1 ORDER BY m LIMIT 5 ERROR WITHIN 1%");
  EXPECT_EQ(ShapeOf(query), "I");
  ASSERT_EQ(query.aggregates.size(), 1);
  EXPECT_EQ(query.aggregates[0].function, AggregateFunction::kAvg);
  EXPECT_THAT(InputsOf(*query.having), ElementsAre(1));
  EXPECT_EQ(query.limit, 5);
  EXPECT_TRUE(query.has_budget);
}

TEST(Relations, ADerivedTableComputesOnlyWhatIsRead) {
  const BoundQuery query =
      BindSql("SELECT max(m) FROM (SELECT s, count(*), avg(a) m FROM t GROUP BY s ORDER BY 2)");
  const BoundQuery& inner = *query.relations[0].derived;
  EXPECT_EQ(inner.outputs.size(), 1);
  EXPECT_EQ(inner.aggregates.size(), 1);
  EXPECT_THAT(inner.order, IsEmpty());
}

TEST(Subqueries, EqualOnesAreListedOnceInTheQueryThatReadsThem) {
  const BoundQuery query = BindSql(
      "SELECT sum(a) / (SELECT avg(a) FROM t) FROM (SELECT a, (SELECT 7) FROM t "
      "WHERE a > (SELECT mean(x.a) FROM t x)) HAVING count(*) > (SELECT (SELECT 1) + 1)");
  ASSERT_EQ(query.subqueries.size(), 2);
  EXPECT_THAT(InputsOf(*query.filter), ElementsAre(SubqueryInput(0), 0));
  EXPECT_THAT(InputsOf(*query.outputs[0].expression), ElementsAre(SubqueryInput(0), 0));
  EXPECT_THAT(InputsOf(*query.having), ElementsAre(SubqueryInput(1), 1));
  EXPECT_EQ(query.subqueries[1]->subqueries.size(), 1);
}

TEST(Relations, MistakesAndRefusalsHaveAPosition) {
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT a FROM t, u", R"(8: column "a" is ambiguous. Write "t.a" or "u.a")"},
      {"SELECT t.a FROM t, t", R"(8: FROM has two tables called "t")"},
      {"SELECT v.a FROM t, u", R"(8: unknown table "v": FROM calls its tables "t", "u")"},
      {"SELECT u.a FROM t SEMI JOIN u ON true", R"(8: unknown table "u")"},
      {"SELECT 1 FROM t JOIN u ON v.f JOIN v ON true", R"(27: unknown table "v")"},
      {"SELECT 1 FROM t JOIN u ON sum(t.a) > 1", "27: ON cannot hold an aggregate"},
      {"SELECT 1 FROM t JOIN u USING (z)", R"(17: the left side of the join has no column "z")"},
      {"SELECT 1 FROM t CROSS JOIN u JOIN v USING (a)", "30: the left side of the join has two"},
      {"SELECT 1 FROM t NATURAL JOIN (SELECT 1 z)", "25: the sides of this NATURAL JOIN share no"},
      {"SELECT 1 FROM (SELECT 1) x(p, q)", R"(16: "x" is given 2 column names, but has only 1)"},
      {"SELECT 1 FROM t semi", R"(17: syntax error at "semi")"},
      {"SELECT 1 FROM t anti LEFT JOIN u ON true", R"(17: syntax error at "anti")"},
      {"SELECT 1 FROM t AS semi JOIN u ON true", R"(20: syntax error at "semi")"},
      {"SELECT 1 FROM t ASOF JOIN u ON true", "17: ASOF JOIN is not supported"},
      {"SELECT 1 FROM t POSITIONAL JOIN u", "17: POSITIONAL JOIN is not supported"},
      {"SELECT 1 FROM t, LATERAL (SELECT a)", "18: LATERAL is not supported"},
      {"WITH w AS (SELECT 1), W AS (SELECT 2) SELECT 1", R"(23: WITH defines "W" twice)"},
      {"WITH w AS (DELETE FROM t) SELECT 1", "6: anything but a SELECT in WITH"},
      {"SELECT (SELECT a, b FROM t)", "9: this subquery must select one column, not 2"},
      {"SELECT (SELECT t.a) FROM t", "9: a correlated scalar subquery is not supported"},
      {"SELECT a IN (SELECT max(b) FROM u WHERE t.f) FROM t", "14: a correlated subquery of this"},
      {"SELECT a > ALL (SELECT 1) FROM t", "10: a comparison with ANY or ALL is not supported"},
      {"SELECT sum(a) IN (SELECT 1) FROM t", "15: EXISTS or IN with a subquery on the groups"},
      {"SELECT (SELECT avg(a) FROM t ERROR WITHIN 1%)", "36: a subquery takes no budget"},
  };
  for (const auto& [sql, message] : cases) {
    EXPECT_THAT(ErrorOf(sql), HasSubstr(std::string("line 1, column ") + message)) << sql;
  }
}

TEST(InspectStatement, ListsStoredTablesAndTheColumnsOfEveryPart) {
  const StatementNames names = InspectStatement(
      "WITH t AS (SELECT a FROM t), w AS (SELECT b FROM u) SELECT 1 FROM T JOIN w USING (c) "
      "JOIN (SELECT 1 FROM U) x ON d WHERE EXISTS (SELECT * FROM v WHERE e)");
  EXPECT_THAT(names.tables, ElementsAre("t", "u", "v"));
  EXPECT_THAT(names.columns, ElementsAre("a", "b", "c", "d", "e"));
  EXPECT_FALSE(names.all_columns);
  for (const char* from : {"t NATURAL JOIN u", "t x(a)", "(SELECT u.* FROM u)"}) {
    EXPECT_TRUE(InspectStatement(std::string("SELECT 1 FROM ") + from).all_columns) << from;
  }
}

}  // namespace
}  // namespace circa
