// SHOW SAMPLES and ADVISE SAMPLES. Both scan key columns, on the threads of the calling arena.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/declare/listing.h"
#include "runtime/declare/query_log.h"
#include "storage/sample_declaration.h"

namespace circa {

// The rows of each combination of those columns' values.
std::vector<double> StratumSizes(const Table& table, std::span<const int> columns);

Listing ShowSamples(std::span<const std::shared_ptr<const Table>> tables);

// For each table, samples that together keep within `size`.
Listing AdviseSamples(std::span<const std::shared_ptr<const Table>> tables, const QueryLog& log,
                      SampleLimit size);

}  // namespace circa
