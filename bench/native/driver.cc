// Times the C++ and C APIs on generated data, and checks every answer against a plain loop.
// Usage: circa_bench [--benchmark_…] [ROWS [THREADS]]
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/native/calls.h"
#include "bench/native/feeding.h"
#include "bench/native/orders.h"
#include "circa/database.h"
#include "circa/embedding.h"

namespace circa::bench {
namespace {

constexpr uint64_t kDataSeed = 1;
constexpr double kRounding = 1e-9;

// A query for sums, and what one row adds to them.
struct Workload {
  std::string name;
  std::string sql;
  bool by_region;
  double (*term)(const Orders& orders, size_t row);
};

const std::vector<Workload>& Workloads() {
  static const std::vector<Workload> workloads = {
      {"filtered_sum", "SELECT sum(cents) FROM orders WHERE quantity < 24", false,
       [](const Orders& o, size_t i) -> double { return o.quantity[i] < 24 ? o.cents[i] : 0; }},
      {"doubles", "SELECT sum(weight) FROM orders WHERE weight > 33.3", false,
       [](const Orders& o, size_t i) { return o.weight[i] > 33.3 ? o.weight[i] : 0; }},
      {"grouped_product",
       "SELECT sum(cents * quantity) FROM orders GROUP BY region ORDER BY region", true,
       [](const Orders& o, size_t i) { return static_cast<double>(o.cents[i]) * o.quantity[i]; }},
  };
  return workloads;
}

struct Fixture {
  Fixture(size_t rows, int threads) : orders(rows, kDataSeed), database({.threads = threads}) {
    ArrowArrayStream stream = orders.Stream();
    database.Load("orders", &stream);
  }

  Orders orders;
  Database database;
};

std::vector<double> TrueSums(const Orders& orders, const Workload& workload) {
  std::vector<double> sums(workload.by_region ? Orders::kRegions : 1);
  for (size_t row = 0; row < orders.size(); ++row) {
    sums[workload.by_region ? orders.region[row] : 0] += workload.term(orders, row);
  }
  return sums;
}

// An `error` of 0 asks for the exact answer.
std::string WithBudget(const Workload& workload, double error) {
  return workload.sql + (error > 0 ? " ERROR WITHIN " + std::to_string(100 * error) + "%" : "");
}

bool Holds(const Result& result, const std::vector<double>& sums, double error) {
  if (result.row_count() != sums.size()) return false;
  for (size_t row = 0; row < sums.size(); ++row) {
    const auto cell = [&](size_t column) { return result.At(row, column).ToDouble() / sums[row]; };
    const bool near = std::abs(cell(0) - 1) <= error + kRounding;
    if (!near || (error > 0 && (cell(1) > 1 + kRounding || cell(2) < 1 - kRounding))) return false;
  }
  return true;
}

double ShareRead(const Result& result) {
  return static_cast<double>(result.info().rows_read) / result.info().rows_total;
}

void TimeLoad(benchmark::State& state, const Orders& orders, int threads) {
  for ([[maybe_unused]] auto iteration : state) {
    ArrowArrayStream stream = orders.Stream();
    if (Database({.threads = threads}).Load("orders", &stream) != orders.size()) {
      state.SkipWithError("rows were lost");
      break;
    }
  }
  state.counters["rows"] = static_cast<double>(orders.size());
}

void TimeQuery(benchmark::State& state, const Fixture& fixture, const Workload& workload,
               const std::vector<double>& sums, double error) {
  const std::string sql = WithBudget(workload, error);
  uint64_t seed = 0;
  double misses = 0;
  double read = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Result result = fixture.database.Query(sql, {.seed = ++seed});
    misses += Holds(result, sums, error) ? 0 : 1;
    read += ShareRead(result);
  }
  // A bounded run may miss one time in twenty. This allows four standard deviations more.
  const double expected = error > 0 ? 0.05 * static_cast<double>(state.iterations()) : 0;
  if (misses > std::ceil(expected + 4 * std::sqrt(expected))) state.SkipWithError("wrong answers");
  state.counters["rows"] = static_cast<double>(fixture.orders.size());
  state.counters["read"] = benchmark::Counter(read, benchmark::Counter::kAvgIterations);
  if (error > 0) state.counters["error"] = error;
}

// The exact query on one thread: in steps of that many seconds, or at once.
void TimeSteps(benchmark::State& state, const Fixture& fixture, const Workload& workload,
               std::optional<double> step) {
  const std::vector<double> sums = TrueSums(fixture.orders, workload);
  const Statement statement = fixture.database.Fork(1).Prepare(workload.sql);
  const auto run = [&] {
    if (!step) return statement.Query();
    SteppedQuery query = statement.Start();
    while (true) {
      if (std::optional<Result> result = query.Step(*step)) return *result;
    }
  };
  for ([[maybe_unused]] auto iteration : state) {
    if (Holds(run(), sums, 0)) continue;
    state.SkipWithError("wrong answers");
    break;
  }
  state.counters["rows"] = static_cast<double>(fixture.orders.size());
}

// The loosest of a series of errors at which the query reads a few per cent of the rows.
double ErrorForSmallSample(const Fixture& fixture, const Workload& workload) {
  double error = 0.2;
  while (ShareRead(fixture.database.Query(WithBudget(workload, error))) < 0.025) error *= 0.8;
  return error;
}

template <class Body>
void Register(const std::string& name, Body body) {
  benchmark::RegisterBenchmark(name.c_str(), body)->UseRealTime()->Unit(benchmark::kMillisecond);
}

void RegisterQuery(const std::string& name, const Fixture& fixture, const Workload& workload,
                   double error) {
  Register(name,
           [&fixture, &workload, error, sums = TrueSums(fixture.orders, workload)](
               benchmark::State& state) { TimeQuery(state, fixture, workload, sums, error); });
}

void Run(size_t rows, int threads) {
  const Fixture small(rows, threads);
  const Fixture large(10 * rows, threads);
  Register("load", [&](benchmark::State& state) { TimeLoad(state, small.orders, threads); });
  for (const Workload& workload : Workloads()) {
    RegisterQuery(workload.name + "/exact", small, workload, 0);
    RegisterQuery(workload.name + "/1%", small, workload, 0.01);
    RegisterQuery(workload.name + "/5%", small, workload, 0.05);
  }
  const Workload& scaled = Workloads().front();
  const double error = ErrorForSmallSample(small, scaled);
  RegisterQuery("scaling/1", small, scaled, error);
  RegisterQuery("scaling/10", large, scaled, error);
  RegisterCalls("overhead", small.database, "SELECT count(*) FROM orders", rows);
  RegisterCalls("scan", small.database, scaled.sql, TrueSums(small.orders, scaled).front());
  for (const auto& [name, step] : {std::pair<const char*, std::optional<double>>{"none", {}},
                                   {"1ms", 1e-3},
                                   {"0.1ms", 1e-4}}) {
    Register(std::string("steps/") + name, [&small, step = step](benchmark::State& state) {
      TimeSteps(state, small, Workloads().back(), step);
    });
  }
  for (const int groups : {1, Orders::kRegions}) {
    for (const auto& [name, time] :
         {std::pair{"feed/", &TimeFeeding}, {"plain_loop/", &TimePlainSums}}) {
      Register(name + std::to_string(groups),
               [&small, groups, time = time](benchmark::State& state) {
                 time(state, small.orders, groups);
               });
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace circa::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  circa::bench::Run(argc > 1 ? std::stoull(argv[1]) : 10'000'000,
                    argc > 2 ? std::stoi(argv[2]) : 0);
  benchmark::Shutdown();
}
