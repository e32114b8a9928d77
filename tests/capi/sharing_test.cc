// What a host needs to share its process with Circa: caps that the system confirms, and snapshots.
#include <malloc.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <thread>

#include "tests/capi/host.h"

namespace circa {
namespace {

constexpr int64_t kMiB = 1 << 20;

int64_t ProcessStatus(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field + ":";) continue;
  int64_t value = 0;
  status >> value;
  return value;
}

// Runs in a new process, which has no thread and no freed memory from another test.
void ExpectAlone(const std::function<bool()>& holds) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // AddressSanitizer would keep freed memory, where a footprint counts it.
  setenv("ASAN_OPTIONS", "quarantine_size_mb=0:allocator_release_to_os_interval_ms=0", 1);
  EXPECT_EXIT(std::_Exit(holds() ? 0 : 1), testing::ExitedWithCode(0), "");
}

int64_t ThreadsAfterWork(int64_t cap) {
  const auto database = OpenCounting(1'000'000, {.threads = cap});
  Feed(circa_append, database.get(), "t", Counting(100'000));
  for (const char* sql :
       {"SELECT x % 100000, count(*) FROM t GROUP BY 1 ORDER BY 2, 1",
        "SELECT count(DISTINCT x), median(x) FROM t", "SELECT sum(b.x) FROM t a JOIN t b USING (x)",
        "SELECT avg(x % 7) FROM t WITHIN 50 ms", "CREATE INDEX ON t (x)",
        "DELETE FROM t WHERE x % 2 = 0"}) {
    Ask(database.get(), sql);
  }
  return ProcessStatus("Threads");
}

TEST(Caps, OfOneThreadKeepsAllWorkOnTheCaller) {
  ExpectAlone([] { return ThreadsAfterWork(1) == 1; });
}

TEST(Caps, OfTwoThreadsUsesASecondCore) {
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
  ExpectAlone([&] { return (ThreadsAfterWork(2) > 1) == (CPU_COUNT(&cores) > 1); });
}

struct Footprint {
  circa_status status;
  int64_t peak_bytes;  // beyond what the process held before the query
};

Footprint FootprintOf(const char* sql, uint64_t limit) {
  // Many small loads leave no large freed buffer for the query to reuse unseen.
  const auto database = OpenCounting(100'000, {.threads = 2, .memory_limit = limit});
  for (int64_t first = 100'000; first < 2'000'000; first += 100'000)
    Feed(circa_append, database.get(), "t", Counting(100'000, first));
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
  const int64_t before = ProcessStatus("VmHWM");
  const circa_status status = circa_query(database.get(), sql, nullptr, nullptr);
  const Footprint footprint{status, (ProcessStatus("VmHWM") - before) << 10};
  std::cerr << footprint.peak_bytes / kMiB << " MiB: " << circa_last_error() << "\n";
  if (Scalar(database.get(), "SELECT sum(x) FROM t WHERE x < 10") != 45) std::abort();
  return footprint;
}

class MemoryLimit : public testing::TestWithParam<const char*> {};

TEST_P(MemoryLimit, RefusesAQueryBeforeItTakesMuchMore) {
  constexpr int64_t kLimit = 16 * kMiB;
  constexpr int64_t kMost = kLimit + 24 * kMiB;  // scratch and freed buffers are not counted
  ExpectAlone([] {
    const auto [status, peak_bytes] = FootprintOf(GetParam(), kLimit);
    return testing::Value(status, FailsWith(CIRCA_ERROR, "memory_limit")) && peak_bytes < kMost;
  });
  ExpectAlone([] {
    const auto [status, peak_bytes] = FootprintOf(GetParam(), 0);
    return status == CIRCA_OK && peak_bytes > kMost;
  });
}

INSTANTIATE_TEST_SUITE_P(
    Caps, MemoryLimit,
    testing::Values("SELECT a.x, b.x FROM t a, t b WHERE a.x < 2000 AND b.x < 2000",
                    "SELECT x * 1001, count(*), sum(x) FROM t GROUP BY 1",
                    "SELECT x, x + 1, x + 2, x + 3 FROM t ORDER BY x % 1000, x"));

// Each append adds the next integers, so a whole snapshot is a prefix of a known length and sum.
TEST(Snapshots, AreWholeForManyReadersWhileOneThreadAppends) {
  constexpr int64_t kBatch = 20'000;
  constexpr int kAppends = 20;
  constexpr int kReaders = 4;
  const auto database = OpenCounting(kBatch);
  const auto statement = Make<circa_statement>(
      circa_prepare, database.get(),
      "SELECT count(*), sum(x), (SELECT max(x) FROM t) FROM t WHERE x % 1000 <> 1000");
  std::atomic<int64_t> committed = kBatch;
  std::atomic<int64_t> answers = 0;
  const auto read = [&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++answers, answers.notify_one()) {
      const int64_t least = committed;
      const auto result = Make<circa_result>(circa_statement_query, statement.get(), nullptr);
      const auto rows = static_cast<int64_t>(Number(result.get(), 0));
      EXPECT_GE(rows, least);
      EXPECT_EQ(rows % kBatch, 0);
      EXPECT_EQ(Number(result.get(), 1), SumBelow(rows));
      EXPECT_EQ(Number(result.get(), 2), rows - 1);
    }
  };
  std::vector<std::jthread> readers;
  for (int i = 0; i < kReaders; ++i) readers.emplace_back(read);
  for (int i = 0; i < kAppends; ++i) {
    ArrowSource source = Counting(kBatch, committed);
    source.batch_rows = {kBatch / 4};
    // Queries end in the middle of every append, which therefore cannot be blocking them.
    source.before_batch = [&](size_t) {
      answers.wait(answers);
      return nullptr;
    };
    committed += static_cast<int64_t>(Feed(circa_append, database.get(), "t", source));
  }
  EXPECT_EQ(Scalar(database.get(), "SELECT count(*) FROM t"), kBatch * (kAppends + 1));
}

}  // namespace
}  // namespace circa
