// Stepped queries against Query, and typed plans against EXPLAIN and real runs.
#include "circa/embedding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <fstream>
#include <list>
#include <string>
#include <thread>
#include <vector>

#include "base/random.h"
#include "tests/storage/arrow_source.h"

namespace circa {
namespace {

using ::testing::HasSubstr;

constexpr size_t kRows = 400'000;
constexpr size_t kKeys = 20'000;
const std::string kSum = "SELECT sum(x * y) FROM t WHERE k % 3 = 0";

const std::vector<std::string> kQueries = {
    kSum,
    kSum + " ERROR WITHIN 10%",
    kSum + " ERROR WITHIN 1% CONFIDENCE 100%",
    kSum + " ROWS WITHIN 5%",
    "SELECT k, avg(y), median(x) FROM t GROUP BY k ORDER BY 2",
    "SELECT count(DISTINCT x) FROM t",
    "SELECT x, y FROM t WHERE (x + k)::VARCHAR LIKE '%777%' ORDER BY y",
    "SELECT c, sum(y) FROM t JOIN d ON t.k = d.id GROUP BY c ORDER BY c",
    "SELECT sum(y * c) FROM t JOIN d ON t.k = d.id ERROR WITHIN 10%",
    "SELECT count(*) FROM t a JOIN t b ON a.k = b.k WHERE a.x < b.x ERROR WITHIN 10%",
    "SELECT avg(y) FROM t WHERE x > (SELECT avg(x + k) FROM t) ERROR WITHIN 5%",
    "SELECT max(s) FROM (SELECT x, sum(y) AS s FROM t GROUP BY x) AS sums",
    "SELECT k % 5, k % 7, sum(y), rank() OVER (ORDER BY sum(y)) FROM t GROUP BY ROLLUP (1, 2) "
    "ORDER BY 1, 2",
};

void Fill(Database& database) {
  const auto numbers = [](size_t rows, uint64_t stream, uint64_t below) {
    return Generate(rows,
                    [=](size_t row) { return Value::Integer(RandomAt(stream, row) % below); });
  };
  static const ArrowSource facts{{{"k", "l", numbers(kRows, 1, kKeys)},
                                  {"x", "l", numbers(kRows, 2, 1'000'000)},
                                  {"y", "g", Generate(kRows, [](size_t row) {
                                     return Value::Real(1 + static_cast<double>(RandomAt(3, row)) /
                                                                0x1p64);
                                   })}}};
  static const ArrowSource keys{
      {{"id", "l", Generate(kKeys, [](size_t row) { return Value::Integer(row); })},
       {"c", "l", numbers(kKeys, 4, 9)}}};
  ArrowArrayStream stream = StreamOf(facts);
  database.Load("t", &stream);
  stream = StreamOf(keys);
  database.Load("d", &stream);
}

std::string Text(const Result& result) {
  std::string text = result.info().plan + " " + std::to_string(result.info().rows_read);
  for (size_t row = 0; row < result.row_count(); ++row) {
    for (size_t column = 0; column < result.columns().size(); ++column)
      text += " " + result.TextAt(row, column);
  }
  return text;
}

Result Finish(SteppedQuery query, double seconds, size_t* steps = nullptr) {
  while (true) {
    if (steps != nullptr) ++*steps;
    if (std::optional<Result> result = query.Step(seconds)) return *result;
  }
}

class Embedding : public testing::Test {
 protected:
  Embedding() { Fill(database_); }
  SteppedQuery Start(const std::string& sql, const QueryOptions& options = {}) const {
    return database_.Prepare(sql).Start(options);
  }

  Database database_;
};

// Runs two of each, on cold caches, so that one meets whatever the other is building.
void ExpectTurnsEqualQuery(const std::vector<std::string>& queries,
                           const std::vector<std::string>& declarations) {
  const std::array<Database, 2> databases = {Database(), Database()};
  for (Database database : databases) {
    Fill(database);
    for (const std::string& sql : declarations) database.Query(sql);
  }
  std::list<std::pair<size_t, SteppedQuery>> running;
  for (size_t i = 0; i < 2 * queries.size(); ++i)
    running.emplace_back(i / 2, databases[0].Prepare(queries[i / 2]).Start({.seed = 5}));
  std::vector<std::pair<size_t, Result>> results;
  while (!running.empty()) {
    running.remove_if([&](auto& query) {
      const std::optional<Result> result = query.second.Step(0);
      if (result) results.emplace_back(query.first, *result);
      return result.has_value();
    });
  }
  for (const auto& [i, result] : results) {
    EXPECT_TRUE(Text(result) == Text(databases[1].Query(queries[i], {.seed = 5}))) << queries[i];
    EXPECT_EQ(result.info().threads, 1) << queries[i];
  }
}

TEST(Turns, EqualQuery) { ExpectTurnsEqualQuery(kQueries, {}); }

TEST(Turns, EqualQueryOnIndexesSamplesAndSynopses) {
  ExpectTurnsEqualQuery(
      {"SELECT sum(y) FROM t WHERE k IN (7, 8)",
       "SELECT sum(y * c) FROM t JOIN d ON t.k = d.id WHERE d.id = 7",
       "SELECT sum(y) FROM t WHERE x % 3 = 0 ERROR WITHIN 10%",
       "SELECT count(DISTINCT x) FROM t ERROR WITHIN 20%",
       "SELECT c, count(*) FROM d GROUP BY c ORDER BY c"},
      {"CREATE INDEX ON t (k)", "CREATE INDEX ON d (id)",
       "CREATE SAMPLE ON t BIASED BY y WITH SIZE 10%", "CREATE SYNOPSIS ON t (x) USING kmv",
       "CREATE SYNOPSIS ON d (c) USING cube"});
}

TEST_F(Embedding, AStepEndsAfterATileOrARound) {
  for (const std::string& sql : kQueries) {
    size_t steps = 0;
    const QueryInfo info = Finish(Start(sql), 0, &steps).info();
    EXPECT_GT(steps, std::min<uint64_t>(info.rows_read, kRows) / 4096) << sql;
  }
  size_t steps = 0;
  const QueryInfo info =
      Finish(Start(kSum + " ERROR WITHIN 5%", {.plan = "row sample"}), 60, &steps).info();
  EXPECT_GT(info.rounds, 1);
  EXPECT_EQ(steps, info.rounds);
}

double ProcessorSeconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

TEST_F(Embedding, NoOtherThreadWorks) {
  const auto elsewhere = [] {
    return ProcessorSeconds(CLOCK_PROCESS_CPUTIME_ID) - ProcessorSeconds(CLOCK_THREAD_CPUTIME_ID);
  };
  // The load's workers spin for a while before they sleep.
  for (double seen = -1; elsewhere() - seen > 1e-4;) {
    seen = elsewhere();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  const double before = elsewhere();
  const double own = ProcessorSeconds(CLOCK_THREAD_CPUTIME_ID);
  for (const std::string& sql : kQueries) Finish(Start(sql), 1e-3);
  EXPECT_LE(elsewhere() - before, 0.1 * (ProcessorSeconds(CLOCK_THREAD_CPUTIME_ID) - own));
}

TEST_F(Embedding, APausedQueryBlocksNothingAndCanBeDropped) {
  for (const std::string& sql : kQueries) {
    const Database cold = database_.Fork(1);
    std::optional<Result> result;
    for (size_t steps = 0; !result; steps = 2 * steps + 1) {
      SteppedQuery query = cold.Prepare(sql).Start();
      for (size_t i = 0; i < steps && !result; ++i) result = query.Step(0);
      if (steps == 63) cold.Query(sql);
    }
    EXPECT_TRUE(Text(*result) == Text(database_.Query(sql))) << sql;
  }
  const std::string expected = Text(database_.Query(kSum));
  SteppedQuery query = Start(kSum);
  for (int i = 0; i < 20; ++i) ASSERT_FALSE(query.Step(0));
  database_.Drop("t");
  EXPECT_EQ(Text(Finish(std::move(query), 0)), expected);
}

TEST_F(Embedding, ADeepExpressionFitsTheStackOfAStep) {
  std::string sum = "x";
  for (int i = 0; i < 240; ++i) sum += " + k";
  const std::string sql = "SELECT max(" + sum + ") FROM t WHERE x < 1000";
  EXPECT_EQ(Text(Finish(Start(sql), 0)), Text(database_.Query(sql)));
}

TEST_F(Embedding, StepsReportProgressAsQueryDoes) {
  for (const size_t most : {size_t{1}, SIZE_MAX}) {
    std::vector<std::string> seen;
    const QueryOptions options{.on_progress = [&](const Result& result) {
      seen.push_back(Text(result));
      return seen.size() < most;
    }};
    const std::string last = Text(database_.Query(kSum, options));
    const std::vector<std::string> expected = std::exchange(seen, {});
    ASSERT_FALSE(expected.empty());
    EXPECT_EQ(Text(Finish(Start(kSum, options), 0)), last);
    EXPECT_EQ(seen, expected);
  }
}

TEST_F(Embedding, StepsFailClearly) {
  EXPECT_THAT(ErrorOf([&] { Start("DROP TABLE t"); }), HasSubstr("no SELECT"));
  EXPECT_THAT(ErrorOf([&] { database_.Prepare("DELETE FROM t").Plans(); }), HasSubstr("no SELECT"));
  EXPECT_THAT(ErrorOf([&] { Finish(Start("SELECT sum(nope) FROM t"), 0); }), HasSubstr("nope"));
  std::atomic<bool> cancel = false;
  SteppedQuery query = Start(kSum, {.cancel = &cancel});
  EXPECT_THAT(ErrorOf([&] { query.Step(-1); }), HasSubstr("-1 seconds"));
  for (int i = 0; i < 20; ++i) ASSERT_FALSE(query.Step(0));
  std::thread([&] {
    EXPECT_THAT(ErrorOf([&] { query.Step(); }), HasSubstr("this thread"));
  }).join();
  cancel = true;
  EXPECT_THROW(query.Step(), Cancelled);
  EXPECT_THAT(ErrorOf([&] { query.Step(); }), HasSubstr("it has ended"));
}

// Those of paused queries, which have a guard of 64 KiB below them.
size_t QueryStacks() {
  std::ifstream maps("/proc/self/maps");
  size_t stacks = 0;
  for (std::string line; std::getline(maps, line);) {
    const size_t bytes =
        std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
    stacks += bytes == 64 << 10 && line.find("---p") != std::string::npos ? 1 : 0;
  }
  return stacks;
}

TEST_F(Embedding, AQueryDestroyedOnAnotherThreadIsFreed) {
  const auto paused = [&] {
    std::vector<SteppedQuery> queries;
    for (const std::string& sql : kQueries) {
      SteppedQuery& query = queries.emplace_back(Start(sql));
      for (int i = 0; i < 3; ++i) EXPECT_FALSE(query.Step(0)) << sql;
    }
    return queries;
  };
  const size_t before = QueryStacks();
  std::vector<SteppedQuery> queries = paused();
  EXPECT_EQ(QueryStacks(), before + kQueries.size());
  std::thread([&] { queries.clear(); }).join();
  EXPECT_EQ(Text(Finish(Start(kSum), 0)), Text(database_.Query(kSum)));
  EXPECT_EQ(QueryStacks(), before);

  // Their own thread ends first, and the next may get its id.
  std::thread([&] { queries = paused(); }).join();
  std::thread([&] {
    EXPECT_THAT(ErrorOf([&] { queries[0].Step(); }), HasSubstr("this thread"));
  }).join();
  queries.clear();
  EXPECT_EQ(QueryStacks(), before);
}

TEST_F(Embedding, PlansAreTheRowsOfExplain) {
  for (const std::string& sql : kQueries) {
    const std::vector<PlanEstimate> plans = database_.Prepare(sql).Plans();
    const Result listed = database_.Query("EXPLAIN " + sql);
    ASSERT_EQ(plans.size(), listed.row_count()) << sql;
    for (size_t i = 0; i < plans.size(); ++i) {
      const auto& predicted = plans[i].predicted;
      EXPECT_EQ(listed.TextAt(i, 0), plans[i].plan);
      EXPECT_EQ(listed.TextAt(i, 1), plans[i].is_chosen ? "true" : "false");
      EXPECT_EQ(listed.TextAt(i, 2), predicted ? GuaranteeName(predicted->guarantee) : "");
      if (!predicted) continue;
      EXPECT_NEAR(listed.At(i, 4).ToDouble(), std::min(predicted->rows, 0x1p62), 0.5);
    }
  }
}

TEST_F(Embedding, TheChosenPlansForetellTheGuarantee) {
  database_.Query("CREATE SYNOPSIS ON d (id) USING kmv");
  database_.Query("CREATE SYNOPSIS ON d (c) USING cube");
  database_.Query("CREATE SAMPLE part ON t BIASED BY y WITH SIZE 10%");
  std::vector<std::pair<std::string, std::string>> cases = {
      {"SELECT sum(x) FROM t", ""},
      {"SELECT c, count(*) FROM d GROUP BY c", ""},
      {"SELECT count(DISTINCT id) FROM d ERROR WITHIN 20%", ""},
      {kSum + " ROWS WITHIN 0%", ""},
      {kSum + " ERROR WITHIN 10% METHOD normal", "row sample"},
      {"SELECT sum(y) FROM t WHERE k % 3 = 0 ERROR WITHIN 10%", "sample part"},
      {kSum + " ERROR WITHIN 10%", "top planes"},
      {"SELECT count(DISTINCT y) FROM t ERROR WITHIN 20%", "minimum values"}};
  for (const std::string& sql : kQueries) cases.emplace_back(sql, "");
  for (const auto& [sql, forced] : cases) {
    Guarantee weakest = Guarantee::kExact;
    for (const PlanEstimate& plan : database_.Prepare(sql).Plans({.plan = forced})) {
      if (plan.is_chosen) weakest = std::max(weakest, plan.predicted->guarantee);
    }
    EXPECT_EQ(GuaranteeName(weakest),
              GuaranteeName(database_.Query(sql, {.plan = forced}).info().guarantee))
        << sql << " " << forced;
  }
}

}  // namespace
}  // namespace circa
