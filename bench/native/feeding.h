// Times the estimator's intake. Each takes the weights of the orders, in one group or by region.
#pragma once

#include <benchmark/benchmark.h>

#include "bench/native/orders.h"

namespace circa::bench {

// Their sum and mean, from batches of 4,096 rows.
void TimeFeeding(benchmark::State& state, const Orders& orders, int groups);
// The loop that a host would write for just the sums, without any interval.
void TimePlainSums(benchmark::State& state, const Orders& orders, int groups);

}  // namespace circa::bench
