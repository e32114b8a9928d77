// A host in C++: answers queries on one thread while another appends.
#include <circa/database.h>

#include <iostream>
#include <thread>
#include <vector>

#include "../../readings.h"

int main() {
  constexpr size_t kBatchRows = 500'000;
  constexpr int kBatches = 4;
  constexpr double kMean = 24.5;
  std::vector<double> batch(kBatchRows);
  for (size_t i = 0; i < batch.size(); ++i) batch[i] = static_cast<double>(i % 100);

  circa::Database database({.threads = 2, .memory_limit = 1 << 28});
  Readings first(batch);
  ArrowArrayStream rows = first.Stream();
  database.Load("readings", &rows);

  const std::jthread writer([&] {
    for (int i = 1; i < kBatches; ++i) {
      Readings next(batch);
      ArrowArrayStream more = next.Stream();
      database.Append("readings", &more);
    }
  });

  // Each answer is of the batches that were whole when its query began.
  const circa::Statement mean = database.Prepare(
      "SELECT avg(celsius) FROM readings WHERE celsius < $1 ERROR WITHIN 5% CONFIDENCE 99.99%");
  bool holds = true;
  for (uint64_t seen = 0; seen < kBatches * kBatchRows;) {
    const circa::Result result = mean.Query({.parameters = {circa::Value::Real(50)}});
    if (result.info().rows_total == seen) continue;
    seen = result.info().rows_total;
    const double low = result.At(0, 1).ToDouble();
    const double high = result.At(0, 2).ToDouble();
    std::cout << "from " << low << " to " << high << " in " << seen << " rows\n";
    holds = holds && low <= kMean && kMean <= high && seen % kBatchRows == 0;
  }

  try {
    database.Query("SELECT kelvin FROM readings");
    return 1;
  } catch (const circa::Error& error) {
    std::cout << "a mistake is an exception: " << error.what() << "\n";
  }
  return holds ? 0 : 1;
}
