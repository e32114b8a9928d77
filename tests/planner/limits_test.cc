#include "planner/limits.h"
#include "base/sanitizer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "tests/planner/binding.h"

namespace circa {
namespace {

using ::testing::HasSubstr;

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated;
  for (size_t i = 0; i < times; ++i) repeated += text;
  return repeated;
}

// The default of musl, and the smallest that threads commonly have.
void OnSmallStack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // Instrumented frames are several times as large.
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, (kSanitizesAddresses ? 1024 : 128) << 10), 0);
  const auto run = [](void* argument) -> void* {
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Limits, NoKindOfNestingOverflowsASmallStack) {
  const std::pair<const char*, const char*> shapes[] = {
      {"", " + a"},
      {"(", " + 1)"},
      {"- ", ""},
      {"abs(", ")"},
      {"", "::BIGINT::INT"},
      {"NOT ", ""},
      {"", " IS NULL"},
      {"", " IS TRUE"},
      {"(f AND ", " OR f)"},
      {"CASE WHEN f THEN ", " END"},
      {"coalesce(a, ", ")"},
      {"(f BETWEEN f AND ", " IS NULL)"},
      {"a IN (1, ", ")::INT"},
      {"day(INTERVAL (", ") DAY)"},
  };
  OnSmallStack([&] {
    for (const auto& [before, after] : shapes) {
      const auto nested = [&](size_t levels) {
        return "SELECT " + Repeat(before, levels) + "a" + Repeat(after, levels) + " FROM t";
      };
      for (const size_t levels : {1, 2, 3, 4, 5, 7, 15, 16, 40}) {
        EXPECT_EQ(ErrorOf(nested(levels)), "no error") << nested(2) << levels;
      }
      for (const size_t levels : {63, 84, 127, 254}) ErrorOf(nested(levels));
      EXPECT_THAT(ErrorOf(nested(10'000)), HasSubstr("more than 256 levels")) << nested(2);
    }
    EXPECT_EQ(ErrorOf("SELECT sum(a" + Repeat(" + a", 250) + ") FROM t"), "no error");
    EXPECT_THAT(ErrorOf("SELECT a" + Repeat(" BETWEEN 1 AND 2 IS NULL", 10'000)),
                HasSubstr("levels"));
    EXPECT_THAT(ErrorOf("SELECT 1" + Repeat(" UNION SELECT 1, 2", 10'000)), HasSubstr("UNION"));
    EXPECT_THAT(ErrorOf("SELECT " + Repeat("(", 100'000)), HasSubstr("levels"));
  });
}

TEST(Limits, LongListsAreNotDeep) {
  std::string numbers = "0";
  std::string terms = "a = 0";
  std::string branches;
  for (int i = 1; i < 10'000; ++i) {
    numbers += ", -" + std::to_string(i);
    terms += " OR a + 1 > " + std::to_string(i) + " AND f";
    branches += " WHEN " + std::to_string(i) + " THEN b + 1";
  }
  OnSmallStack([&] {
    const BoundQuery query = BindSql("SELECT a FROM t WHERE a IN (" + numbers + ")");
    EXPECT_EQ(query.filter->children.size(), 10'001);
    EXPECT_EQ(ErrorOf("SELECT a FROM t WHERE " + terms), "no error");
    EXPECT_EQ(ErrorOf("SELECT CASE a" + branches + " END FROM t"), "no error");
  });
}

TEST(Limits, SizesAreRefusedJustAboveThem) {
  const std::string longest = "SELECT '" + std::string(kMaxStatementBytes - 9, 'x') + "'";
  EXPECT_EQ(ErrorOf(longest), "no error");
  EXPECT_THAT(ErrorOf(longest + " "), HasSubstr("the limit is 8388608"));
  const std::string most = "SELECT 1" + Repeat(";", kMaxTokens - 2);
  EXPECT_EQ(ErrorOf(most), "no error");
  EXPECT_THAT(ErrorOf(most + ";"), HasSubstr("more than 400000 tokens"));
  EXPECT_EQ(ParseStatement("SELECT $100000").parameter_count, kMaxParameters);
  for (const char* sql : {"SELECT $100001", "SELECT $0", "SELECT $99999999999999999999"}) {
    EXPECT_THAT(ErrorOf(sql), HasSubstr("parameters go from $1 to $100000"));
  }
}

TEST(Limits, ShortStatementsCannotGrowWithoutBound) {
  std::string doubling = "SELECT a AS x0";
  std::string deepening = doubling;
  for (int i = 0; i < 1000; ++i) {
    const std::string last = "x" + std::to_string(i);
    const std::string alias = " AS x" + std::to_string(i + 1);
    doubling += ", " + last + " + " + last + alias;
    deepening += ", " + last + " + 1" + alias;
  }
  EXPECT_THAT(ErrorOf(doubling + " FROM t"), HasSubstr("1000000 terms"));
  EXPECT_THAT(ErrorOf(deepening + " FROM t"), HasSubstr("256 levels"));
  const std::pair<const char*, const char*> repeating[] = {
      {"(", " BETWEEN f AND f)"},
      {"nullif(", ", f)"},
      {"(", " IN (f, NOT f))"},
      {"CASE ", " WHEN f THEN f WHEN NOT f THEN f END"}};
  for (const auto& [before, after] : repeating) {
    const std::string sql = "SELECT " + Repeat(before, 50) + "f" + Repeat(after, 50);
    EXPECT_THAT(ErrorOf(sql + " FROM t"), HasSubstr("too large")) << after;
    EXPECT_THAT(ErrorOf(sql + " AS x FROM t"), HasSubstr("too large")) << after;
  }
}

TEST(Limits, NestedSelectsAreBoundedInNumberSizeAndStack) {
  const auto chain = [](int length, const std::string& body) {
    std::string sql = "WITH w0 AS (SELECT a FROM t)";
    for (int i = 1; i <= length; ++i) {
      std::string select = body;
      for (size_t at = select.find('@'); at != std::string::npos; at = select.find('@'))
        select.replace(at, 1, "w" + std::to_string(i - 1));
      sql += ", w" + std::to_string(i) + " AS (" + select + ")";
    }
    return sql + " SELECT a FROM w" + std::to_string(length);
  };
  OnSmallStack([&] {
    EXPECT_EQ(ErrorOf("SELECT 1 FROM t" + Repeat(", t", kMaxTables - 1)), "no error");
    EXPECT_EQ(ErrorOf("SELECT 1 FROM t" + Repeat(" JOIN t ON true", kMaxTables - 1)), "no error");
    for (const size_t count : {kMaxTables, 10'000}) {
      for (const char* more : {", t", " JOIN t ON true", ", (SELECT 1)"}) {
        EXPECT_THAT(ErrorOf("SELECT 1 FROM t" + Repeat(more, count)), HasSubstr("64 tables"));
      }
    }
    for (const char* opening : {"SELECT a FROM (", "SELECT max(a) a FROM (", "SELECT 1 + (",
                                "SELECT a FROM t WHERE a IN (", "WITH w AS ("}) {
      const char* closing = *opening == 'W' ? ") SELECT a FROM w" : ")";
      const auto nested = [&](size_t levels) {
        return Repeat(opening, levels) + "SELECT a FROM t" + Repeat(closing, levels);
      };
      for (const size_t levels : {1, 2, 3, 20}) EXPECT_EQ(ErrorOf(nested(levels)), "no error");
      EXPECT_THAT(ErrorOf(nested(1000)), HasSubstr("more than")) << opening;
    }
    EXPECT_EQ(ErrorOf(chain(62, "SELECT a + 1 a FROM @")), "no error");
    EXPECT_THAT(ErrorOf(chain(60, "SELECT x.a FROM @ x, @ y")), HasSubstr("64 tables"));
    for (const std::string rest : {"", " LIMIT 9"}) {
      EXPECT_THAT(ErrorOf(chain(60, "SELECT a + a a FROM @" + rest)), HasSubstr("too large"));
      EXPECT_THAT(ErrorOf(chain(60, "SELECT a" + Repeat(" + 1", 100) + " a FROM @" + rest)),
                  HasSubstr("256 levels"));
    }
  });
}

// How many mangled copies still bind. Anything but an Error escapes ErrorOf, and fails the test.
int BindMangled(const std::vector<std::string>& words, int trials) {
  std::mt19937 random(1);
  int bound = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<std::string> mangled = words;
    for (int edits = trial % 4; edits > 0; --edits) {
      mangled[random() % words.size()] = random() % 2 == 0 ? "" : words[random() % words.size()];
    }
    std::string sql;
    for (const std::string& word : mangled) sql += word + (random() % 64 == 0 ? "" : " ");
    const std::string error = ErrorOf(sql);
    bound += error == "no error";
    EXPECT_TRUE(error == "no error" || error.starts_with("line 1, column ")) << sql << '\n'
                                                                             << error;
  }
  return bound;
}

TEST(Limits, MangledStatementsBindOrFailWithAPosition) {
  const std::vector<std::string> words = {
      "SELECT", "a",     ",",   "count", "(",       "*",    ")",   "FILTER", "(",        "f",
      ")",      "+",     "sum", "(",     "CASE",    "WHEN", "s",   "LIKE",   "'é%'",     "THEN",
      "-",      "1.5",   "END", "::",    "DECIMAL", "(",    "9",   ")",      ")",        "AS",
      "\"x\"",  "FROM",  "t",   "WHERE", "extract", "(",    "day", "FROM",   "INTERVAL", "2",
      "DAY",    ")",     "NOT", "IN",    "(",       "t",    ".",   "b",      ")",        "IS",
      "TRUE",   "GROUP", "BY",  "ALL",   "ORDER",   "BY",   "1",   "LIMIT",  "3",        "ERROR",
      "WITHIN", "1",     "%",   ";"};
  const int bound = BindMangled(words, 20'000);
  EXPECT_GT(bound, 2000);
  EXPECT_LT(bound, 10'000);
}

TEST(Limits, MangledJoinsBindOrFailWithAPosition) {
  std::istringstream text(
      "WITH w ( k ) AS ( SELECT DISTINCT a FROM t ) SELECT * , ( SELECT 1 ) FROM w , ( SELECT b , "
      "1 "
      "FROM t ) RIGHT JOIN t x USING ( b ) SEMI JOIN t ON t.a IN ( SELECT k FROM w ) WHERE NOT "
      "EXISTS ( SELECT * FROM t LEFT JOIN w ON f WHERE k = x.a )");
  const int bound = BindMangled({std::istream_iterator<std::string>(text), {}}, 2000);
  EXPECT_GT(bound, 200);
  EXPECT_LT(bound, 1000);
}

}  // namespace
}  // namespace circa
