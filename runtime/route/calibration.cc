#include "runtime/route/calibration.h"

#include <fmt/core.h>

#include <cstring>

#include "base/random.h"
#include "planner/statement.h"
#include "runtime/route/router.h"
#include "storage/arrow_export.h"
#include "storage/catalog.h"

namespace circa {
namespace {

constexpr size_t kRows = 3 << 17;
constexpr size_t kCopies = 24;

struct Exercise {
  std::string_view sql;
  std::string_view plan = "exact scan";
};

// Each leans on one or two kinds of step. "cached" fits the cache, and "large" does not.
constexpr Exercise kExercises[] = {
    {"SELECT sum(a * b) FROM cached"},
    {"SELECT count(*) FROM cached WHERE a > 5000000 AND b < 3000 AND k > 100"},
    {"SELECT g, sum(a) FROM cached GROUP BY g"},
    {"SELECT sum(x) FROM cached WHERE g > 0"},
    {"SELECT sum((a + b) * (k - g) + a), sum((a - k) * (b + g)) FROM cached"},
    {"SELECT g, var_pop(x), sum(x) FROM cached GROUP BY g"},
    {"SELECT sum(b % 7 * 3 + b // 5) FROM cached WHERE a > 99999"},
    {"SELECT k, sum(a), max(b) FROM cached GROUP BY k"},
    {"SELECT m, sum(b) FROM cached GROUP BY m"},
    {"SELECT h, count(*) FROM cached GROUP BY h"},
    {"SELECT sum(ln(x) + abs(x - a)) FROM cached"},
    {"SELECT count(*) FROM cached WHERE s LIKE '%qq%'"},
    {"SELECT count(*) FROM cached WHERE g = 1 AND k = 1"},
    {"SELECT sum(a) FROM large WHERE b > 500"},
    {"SELECT sum(x) FROM large WHERE g > 0"},
    {"SELECT k, sum(b) FROM large GROUP BY k"},
    {"SELECT sum(x) FROM large WHERE g > 0 ERROR WITHIN 10% CONFIDENCE 100%", "narrow floats"},
    {"SELECT avg(a) FROM large WHERE b > 500 ROWS WITHIN 40000", "row sample"},
    {"SELECT sum(a * b) FROM large WHERE k > 500 ROWS WITHIN 600000", "row sample"},
    {"SELECT g, avg(b) FROM large GROUP BY g ROWS WITHIN 100000", "row sample"},
    {"SELECT k, sum(a) FROM large WHERE k < 300 GROUP BY k ROWS WITHIN 200000", "row sample"},
};

std::shared_ptr<const Table> CachedTable() {
  const std::vector<std::string> names = {"a", "b", "g", "k", "m", "h", "x", "s"};
  constexpr uint64_t kLimits[] = {1 << 24, 1 << 12, 6, 1000, 1 << 18, 1 << 12};
  auto columns = std::make_shared<std::vector<Vector>>();
  for (const uint64_t limit : kLimits) {
    Vector& column = columns->emplace_back(Type{TypeId::kBigInt}, kRows);
    for (size_t row = 0; row < kRows; ++row)
      column.integers[row] = static_cast<int64_t>(Below(RandomAt(columns->size(), row), limit));
  }
  for (int64_t& key : columns->back().integers) key = static_cast<int64_t>(Mix(key) >> 24);
  Vector& reals = columns->emplace_back(Type{TypeId::kDouble}, kRows);
  for (size_t row = 0; row < kRows; ++row)
    reals.reals[row] = 1 + 1000 * UnitInterval(RandomAt(0, row));
  Vector& texts = columns->emplace_back(Type{TypeId::kVarchar}, kRows);
  TextArena& arena = texts.NewArena();
  for (size_t row = 0; row < kRows; ++row)
    texts.texts[row] = arena.Copy(fmt::format("order {} of {}", Mix(row) >> 40, row));

  ArrowArrayStream stream;
  ExportVectors(names, columns, "UTC", &stream);
  Catalog catalog({});
  catalog.Load("cached", LoadMode::kCreate, &stream, {});
  return catalog.Find("cached");
}

// Repeats the segments, each time with their planes in other memory. Copying is quicker than
// loading.
std::shared_ptr<const Table> LargeTable(const Table& cached, std::vector<Buffer<uint8_t>>& memory) {
  auto large = std::make_shared<Table>();
  large->fields = cached.fields;
  large->rows = cached.rows * kCopies;
  for (size_t copy = 0; copy < kCopies; ++copy) {
    for (const auto& original : cached.segments) {
      auto segment = std::make_shared<Segment>(*original);
      segment->id = RandomAt(segment->id, copy);
      size_t bytes = 0;
      std::vector<PlaneView*> copied;
      for (size_t i = 0; i < cached.fields.size(); ++i) {
        if (cached.fields[i].name == "m" || cached.fields[i].name == "h") continue;
        bytes += copied.emplace_back(&segment->columns[i].codes)->bytes();
      }
      uint8_t* place = memory.emplace_back(bytes + kCacheLine).data();
      for (PlaneView* planes : copied) {
        std::copy_n(std::exchange(planes->data, place), planes->bytes(), place);
        place += planes->bytes();
      }
      large->segments.push_back(std::move(segment));
    }
  }
  return large;
}

// The steps of the fastest of three runs.
std::vector<StepRecord> Time(const QueryPlan& plan, std::string_view forced, Workers& workers,
                             const EnergyProfile& profile) {
  std::vector<StepRecord> fastest;
  double least = kInfinity;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    Checkpoint();
    Meter meter(nullptr);
    const WatchScope scope(&meter);
    Router router(plan, {.seed = seed}, forced, meter, {workers, Speeds(), profile});
    router.Next();
    if (const double seconds = meter.Elapsed(); seconds < least) {
      least = seconds;
      fastest = router.steps();
    }
  }
  return fastest;
}

}  // namespace

Speeds MeasureSpeeds(Workers& workers, const EnergyProfile& profile) {
  std::shared_ptr<const Table> cached;
  workers.Run(workers.count(), [&] { cached = CachedTable(); });
  std::vector<Buffer<uint8_t>> memory;
  const std::shared_ptr<const Table> large = LargeTable(*cached, memory);
  std::vector<Timing> timings;
  for (const Exercise& exercise : kExercises) {
    const ParsedStatement statement = ParseStatement(exercise.sql);
    const auto find = [&](std::string_view name) { return name == "large" ? large : cached; };
    const QueryPlan plan(Bind(statement, find, {}, TimeZone()));
    for (const StepRecord& step : Time(plan, exercise.plan, workers, profile)) {
      if (step.is_round()) timings.push_back(step.timing);
    }
  }
  Speeds speeds;
  speeds.Fit(timings);
  return speeds;
}

}  // namespace circa
