#pragma once

namespace circa {

// Plans that have to repeat are compared on this many threads, whatever the machine has.
inline constexpr int kReferenceThreads = 2;

}  // namespace circa
