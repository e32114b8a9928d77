#pragma once

#include "runtime/answer.h"
#include "runtime/sample/sample_reader.h"
#include "runtime/shard/messages.h"

namespace circa::shards {

Rows RowsIn(const Answer& answer);

// Reads a draft that takes rows of every stratum, as the reader's only round, and adds up the
// strata. The plan has no kins. With `sweeps`, whose keys must be packed, the sample is complete.
Sample Draw(const SamplePlan& plan, SampleReader& reader, const Draft& draft, bool sweeps);

}  // namespace circa::shards
