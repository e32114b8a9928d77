#pragma once

#include <optional>
#include <span>

#include "runtime/answer.h"
#include "runtime/shard/division.h"

namespace circa::shards {

// The answer to the whole query from those of its parts, of which there is at least one. Nothing if
// their intervals leave it open. Of its info, only the guarantee and the confidence are set.
// Throws Error if a sum overflows or an expression fails on exact values.
std::optional<Answer> MergeStates(const Division& division, std::span<const State> states);

}  // namespace circa::shards
