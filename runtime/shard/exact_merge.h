#pragma once

#include <span>

#include "runtime/answer.h"
#include "runtime/shard/division.h"

namespace circa::shards {

// The answer from those of all shards to each part. Throws Error if a sum overflows or an
// expression fails.
Answer MergeExactly(const Division& division, std::span<const Rows> parts);

}  // namespace circa::shards
