// Keeps deeply nested statements from overflowing the stack. libpg_query and protobuf-c recurse
// without a check, and take 2 KB of stack for each level.
#pragma once

#include <functional>

#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {

// A bound on the depth of the statement's parse tree. Throws Error if it is above kMaxDepth.
// The tokens must have passed RefuseUnsupportedWords: set operations are not counted.
int CheckNesting(const Source& source, const Tokens& tokens);

// Runs `work`, which recurses `depth` levels, and passes on what it throws. Deep work gets a thread
// with a large stack, since that of the caller may be small.
void RunWithStackFor(int depth, const std::function<void()>& work);

}  // namespace circa
