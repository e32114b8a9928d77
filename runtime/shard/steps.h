#pragma once

#include "runtime/route/run.h"
#include "runtime/shard/division.h"

namespace circa::shards {

// Takes a shard's step of a division that estimates, whose part has this plan. Returns false, with
// only the state's seconds set, if the shard is to answer for all its rows exactly.
// Throws Error if a limit on rows leaves no room for a sample.
bool TakeStep(const Question& question, const Division& division, const QueryPlan& plan,
              const Machine& machine, State& state);

}  // namespace circa::shards
