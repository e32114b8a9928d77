// Interrupts work at its n-th checkpoint, and then checks the answer against plain loops.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>

#include <string>

#include "base/paced.h"
#include "base/parallel.h"
#include "base/random.h"
#include "circa/database.h"

#include "expression/sort.h"
#include "planner/statement.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/aggregate/table_scan.h"
#include "storage/domain.h"
#include "tests/storage/arrow_source.h"

namespace circa {
namespace {

constexpr size_t kRows = 140'000;  // enough for two stripes

class Countdown : public Watch {
 public:
  explicit Countdown(size_t allowed) : allowed_(allowed) {}
  void Check() override {
    if (passed_++ >= allowed_) throw Interrupted();
  }
  size_t passed() const { return passed_; }

 private:
  size_t allowed_;
  std::atomic<size_t> passed_ = 0;
};

size_t CheckpointsOf(const std::function<void()>& work) {
  Countdown watch(SIZE_MAX);
  const WatchScope scope(&watch);
  work();
  return watch.passed();
}

bool IsInterrupted(size_t allowed, const std::function<void()>& work) try {
  Countdown watch(allowed);
  const WatchScope scope(&watch);
  work();
  return false;
} catch (const Interrupted&) {
  return true;
}

int64_t KeyAt(size_t row) { return static_cast<int64_t>(RandomAt(1, row) % 70'000); }
int64_t NumberAt(size_t row) { return static_cast<int64_t>(RandomAt(2, row) >> 24); }
std::string NameAt(size_t row) { return "name " + std::to_string(NumberAt(row)); }
std::string WordAt(size_t row) { return std::to_string(KeyAt(row) % 9000); }

ArrowSource Rows() {
  return {{{"k", "l", Generate(kRows, [](size_t row) { return Value::Integer(KeyAt(row)); })},
           {"x", "l", Generate(kRows, [](size_t row) { return Value::Integer(NumberAt(row)); })},
           {"name", "u", Generate(kRows, [](size_t row) { return Value::Text(NameAt(row)); })},
           {"word", "u", Generate(kRows, [](size_t row) { return Value::Text(WordAt(row)); })}}};
}

// Each query is `SELECT key, aggregate … GROUP BY 1 ORDER BY 1`, where keys are in text order.
struct Case {
  std::string key;
  std::string aggregate;
  std::function<std::string(size_t row)> key_at;
  std::function<std::string(const std::vector<size_t>& rows)> value_of;
};

std::string Count(const std::vector<size_t>& rows) { return std::to_string(rows.size()); }
std::string KeyText(size_t row) { return std::to_string(KeyAt(row)); }

template <typename T>
T LowerMedian(const std::vector<size_t>& rows, T (*value_at)(size_t)) {
  std::vector<T> values(rows.size());
  std::ranges::transform(rows, values.begin(), value_at);
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

std::vector<Case> Cases() {
  const auto median = [](const auto& rows) { return std::to_string(LowerMedian(rows, NumberAt)); };
  const auto median_name = [](const auto& rows) { return LowerMedian(rows, NameAt); };
  const auto first_name = [](const auto& rows) {
    return NameAt(std::ranges::min(rows, {}, NameAt));
  };
  const auto backward = [](size_t row) {
    const std::string word = WordAt(row);
    return std::string(word.rbegin(), word.rend());
  };
  return {{"name", "count(*)", NameAt, Count},
          {"k::VARCHAR", "min(name)", KeyText, first_name},
          {"k::VARCHAR", "quantile_disc(x, 0.5)", KeyText, median},
          {"word", "quantile_disc(name, 0.5)", WordAt, median_name},
          {"reverse(word)", "quantile_disc(x, 0.5)", backward, median},
          {"regexp_extract(name, '[0-9]')", "quantile_disc(x, 0.5)",
           [](size_t row) { return NameAt(row).substr(5, 1); }, median}};
}

class CancelTest : public testing::Test {
 protected:
  void SetUp() override { LoadSource(catalog_, "t", Rows()); }

  Answer Aggregate(const std::string& sql) const {
    const auto table = catalog_.Find("t");
    const BoundQuery query = Bind(
        ParseStatement(sql), [&](std::string_view) { return table; }, {}, TimeZone::Named("UTC"));
    const AggregatePlan plan(query, *table);
    ScanCost cost;
    const Partial all = AggregateTable(plan, nullptr, cost).passed;
    return ExactAnswer(plan, all, ResultGroups(plan, all), false);
  }

  Catalog catalog_{""};
};

TEST_F(CancelTest, TheAnswerIsRightAfterInterruptionsAtAnyStage) {
  for (const Case& each : Cases()) {
    const std::string sql =
        "SELECT " + each.key + ", " + each.aggregate + " FROM t GROUP BY 1 ORDER BY 1";
    SCOPED_TRACE(sql);
    Answer answer;
    size_t allowed = 0;
    while (IsInterrupted(allowed, [&] { answer = Aggregate(sql); })) allowed += 1 + allowed / 5;
    EXPECT_GT(allowed, 2 * kRows / kTileRows);

    std::map<std::string, std::vector<size_t>> groups;
    for (size_t row = 0; row < kRows; ++row) groups[each.key_at(row)].push_back(row);
    ASSERT_EQ(answer.rows, groups.size());
    size_t place = 0;
    for (const auto& [key, rows] : groups) {
      ASSERT_EQ(answer.columns[0].texts[place], key);
      const Value value = answer.columns[1].At(place++);
      ASSERT_EQ(IsText(value.type()) ? value.text()
                                     : std::to_string(static_cast<int64_t>(value.integer())),
                each.value_of(rows));
    }
  }
}

TEST_F(CancelTest, AnInterruptedDomainIsNotKept) {
  const auto table = catalog_.Find("t");
  size_t allowed = 0;
  for (; IsInterrupted(allowed, [&] { DomainOf(*table, 3); }); ++allowed)
    EXPECT_TRUE(table->domains.empty());
  EXPECT_GT(allowed, 2);
  EXPECT_EQ(DomainOf(*table, 3)->size(), 9000);
}

TEST_F(CancelTest, CheckpointsFollowTheLengthOfTexts) {
  const auto count = [&](const std::string& copies) {
    return CheckpointsOf([&] {
      Aggregate("SELECT count(*) FROM t WHERE k < 500 AND regexp_matches(repeat(name, " + copies +
                "), 'x')");
    });
  };
  EXPECT_GT(count("300"), count("1") + 500);
}

TEST(Cancel, ASortPassesCheckpointsInEachOfItsPasses) {
  Vector values({TypeId::kBigInt}, kRows);
  for (size_t row = 0; row < kRows; ++row) values.integers[row] = NumberAt(row);
  const SortColumn column{&values};
  EXPECT_GT(CheckpointsOf([&] { SortRows({&column, 1}, kRows, kRows); }), 8 * kRows / kPace);
}

TEST(Cancel, AnInnerLoopNeverReturnsHalfDone) {
  constexpr size_t kTasks = 2000;
  for (size_t allowed = 0; allowed < kTasks; allowed += 50) {
    EXPECT_TRUE(IsInterrupted(allowed, [&] {
      ParallelFor(4, [&](size_t outer) {
        std::atomic<size_t> done = 0;
        ParallelFor(kTasks, [&](size_t) {
          if (outer == 0) Checkpoint();
          ++done;
        });
        EXPECT_EQ(done, kTasks);
      });
    }));
  }
}

TEST(Cancel, TheFlagStopsAQueryAndSparesTheNext) {
  const ArrowSource source = Counting(kRows);
  ArrowArrayStream stream = StreamOf(source);
  Database database;
  database.Load("t", &stream);
  std::atomic<bool> flag = true;
  const std::string sql = "SELECT count(*) FROM t WHERE x % 2 = 0";
  EXPECT_THROW(database.Query(sql, {.cancel = &flag}), Cancelled);
  flag = false;
  EXPECT_EQ(database.Query(sql, {.cancel = &flag}).TextAt(0, 0), std::to_string(kRows / 2));
}

}  // namespace
}  // namespace circa
