#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace circa {

// The shape of a call with OVER. Its node's children are the arguments, the filter, the keys of
// PARTITION BY and of ORDER BY, and the distances of the frame's ends, each if any.
struct WindowSyntax {
  struct Direction {
    bool descending = false;
    bool nulls_first = false;
    std::string spelling;  // what follows the key, such as " DESC"

    bool operator==(const Direction&) const = default;
  };
  enum class End : uint8_t { kUnbounded, kPreceding, kCurrent, kFollowing };

  static bool HasDistance(End end) { return end == End::kPreceding || end == End::kFollowing; }

  size_t arguments = 0;
  size_t partition_keys = 0;
  std::vector<Direction> order;
  bool counts_rows = false;  // ROWS, not RANGE
  End first = End::kUnbounded;
  End last = End::kCurrent;

  bool operator==(const WindowSyntax&) const = default;
};

}  // namespace circa
