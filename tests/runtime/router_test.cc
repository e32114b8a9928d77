// The router on machines that its model misjudges, and on one that has energy counters.
#include "runtime/route/router.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "planner/statement.h"
#include "storage/catalog.h"
#include "tests/sim/folder.h"
#include "tests/storage/arrow_source.h"

namespace circa {
namespace {

constexpr size_t kRows = 500'000;

class RouterTest : public FolderTest {
 protected:
  RouterTest() {
    // Nearly all rows have a small k, which its range does not show.
    const auto key = [](size_t row) {
      return Value::Integer(RandomAt(1, row) % (row % 16 == 0 ? 1000 : 10));
    };
    const auto value = [](size_t row) { return Value::Integer(RandomAt(2, row) % 100'000); };
    const ArrowSource source = {
        {{"k", "l", Generate(kRows, key)}, {"x", "l", Generate(kRows, value)}}};
    ArrowArrayStream stream = StreamOf(source);
    catalog_.Load("t", LoadMode::kCreate, &stream, {});
  }

  QueryInfo Query(const std::string& budget, const Speeds& speeds = {},
                  const PowerCounters* counters = nullptr) {
    const QueryPlan plan(Bind(
        ParseStatement("SELECT sum(ln(x + k + 1)) FROM t WHERE k < 10 " + budget),
        [&](std::string_view name) { return catalog_.Find(name); }, {}, TimeZone()));
    Meter meter(nullptr);
    const WatchScope scope(&meter);
    Router router(plan, {.with_intervals = true}, "", meter,
                  {workers_, speeds, profile_, counters});
    const QueryInfo info = router.Next().info;
    steps_ = router.steps();
    return info;
  }

  Catalog catalog_{{}};
  Workers workers_{0};
  EnergyProfile profile_ = LoadEnergyProfile("server");
  std::vector<StepRecord> steps_;
};

TEST_F(RouterTest, AnExactScanThatFallsBehindGivesWayToASample) {
  const double joules = Query("").joules / 2;
  const QueryInfo info = Query("ENERGY WITHIN " + std::to_string(joules) + " J");
  ASSERT_GE(steps_.size(), 3);
  EXPECT_EQ(steps_[0].plan, kExactPath);
  EXPECT_FALSE(steps_[0].is_finished);
  EXPECT_LT(steps_[0].modelled.joules, joules / 4);
  EXPECT_EQ(info.guarantee, Guarantee::kProbabilistic);
  EXPECT_GT(info.joules, 0.8 * joules);
  EXPECT_LE(info.joules, joules + 1e-6);
}

TEST_F(RouterTest, MeasuresEnergyOnlyWhereTheCountersCanResolveIt) {
  Write("intel-rapl:0/name", "package-0\n");
  Write("intel-rapl:0/max_energy_range_uj", "1000000\n");
  Write("intel-rapl:0/energy_uj", "5\n");
  const PowerCounters counters = PowerCounters::Find(folder_).value();
  Timing timing{.seconds = 1};
  timing.work[Step::kRound] = 1;
  Speeds slow;
  slow.Fit({&timing, 1});
  EXPECT_EQ(Query("", slow, &counters).measured_joules, 0);
  EXPECT_EQ(Query("", slow).measured_joules, std::nullopt);
  EXPECT_EQ(Query("", {}, &counters).measured_joules, std::nullopt);
}

}  // namespace
}  // namespace circa
