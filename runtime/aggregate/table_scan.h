#pragma once

#include <cstdint>
#include <vector>

#include "runtime/aggregate/aggregator.h"

namespace circa {

// Aggregates the whole table, with what statistics answer. Without `precision` it reads all planes.
Scanned AggregateTable(const AggregatePlan& plan, const Precision* precision, ScanCost& cost,
                       const Sketching* sketching = nullptr);

// About `rows` rows, spread evenly over the segments that have to be scanned: one piece for each.
std::vector<Piece> EvenSample(const AggregatePlan& plan, uint64_t rows);

}  // namespace circa
