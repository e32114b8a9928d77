// The largest statement that Circa accepts, and its defaults. docs/limits.md states the same
// numbers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace circa {

inline constexpr size_t kMaxStatementBytes = size_t{8} << 20;
inline constexpr size_t kMaxTokens = 400'000;
inline constexpr int kMaxParameters = 100'000;
// Levels of brackets and operators. A chain of AND, of OR or of WHEN is one level.
inline constexpr int kMaxDepth = 256;
// Terms of a statement once aliases, and operands that a form repeats, are written out.
inline constexpr int64_t kMaxTerms = 1'000'000;
// The values in a list of approx_top_k.
inline constexpr int kMaxTopValues = 999'999;
// Of one SELECT.
inline constexpr size_t kMaxResultColumns = 32'768;
inline constexpr size_t kMaxGroupingSets = 4096;
inline constexpr int kMaxWindows = 256;
// The tables that a statement reads, and likewise its SELECTs. A table of WITH counts at each use.
inline constexpr int kMaxTables = 64;

// The relative error that an approx_ aggregate may have if the statement has no budget.
inline constexpr double kApproximateError = 0.02;

}  // namespace circa
