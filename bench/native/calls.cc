#include "bench/native/calls.h"

#include <benchmark/benchmark.h>

#include <cmath>
#include <memory>

#include "capi/handles.h"

namespace circa::bench {
namespace {

// NaN if the query failed.
double TakeNumber(circa_result* result) {
  double number = NAN;
  circa_result_number(result, 0, 0, &number);
  circa_result_free(result);
  return number;
}

}  // namespace

void RegisterCalls(const std::string& name, const Database& database, const std::string& sql,
                   double truth) {
  const auto rows = static_cast<double>(database.Query(sql).info().rows_total);
  const auto add = [&](const std::string& way, auto call) {
    const auto time = [=](benchmark::State& state) {
      bool is_right = true;
      for ([[maybe_unused]] auto iteration : state) is_right &= call() == truth;
      if (!is_right) state.SkipWithError("wrong answers");
      state.counters["rows"] = rows;
    };
    benchmark::RegisterBenchmark((name + "/" + way).c_str(), time)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  };
  // The handles share the database, so that every way reads the same memory.
  const auto handle = std::make_shared<circa_database>(database);
  const auto statement = std::make_shared<circa_statement>(database.Prepare(sql));
  add("C++", [=] { return database.Query(sql).At(0, 0).ToDouble(); });
  add("C", [=] {
    circa_result* result = nullptr;
    circa_query(handle.get(), sql.c_str(), nullptr, &result);
    return TakeNumber(result);
  });
  add("C prepared", [=] {
    circa_result* result = nullptr;
    circa_statement_query(statement.get(), nullptr, &result);
    return TakeNumber(result);
  });
}

}  // namespace circa::bench
