#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/vector.h"
#include "runtime/scan/program.h"

namespace circa {

// How the values of a key are numbered across the table.
enum class KeyCoding : uint8_t {
  kOrdinal,  // a column: its ordinals in `domain`
  kListed,   // a function of one column: places in `listed`
  kOffset,  // whole numbers of a known range: the distance from `offset`, with the last id for NULL
  kRealBits,  // as NodeKind::kRealBits
  kValue,     // not numbered: the node gives the values themselves
};

struct GroupKey {
  ExpressionPtr expression;
  KeyCoding coding = KeyCoding::kValue;
  int node = -1;
  UInt128 ids = 0;      // how many there can be
  uint64_t stride = 0;  // its place value in a packed key

  int column = -1;
  const Domain* domain = nullptr;
  Vector listed;
  // kListed: the ordinals from starts[i] on have the id step_ids[i].
  std::vector<uint64_t> starts;
  std::vector<uint32_t> step_ids;
  int64_t offset = 0;
  bool nullable = false;

  // The values that these ids stand for.
  Vector Decode(std::span<const uint64_t> key_ids) const;
  // Its id within a packed key.
  uint64_t IdIn(uint64_t packed) const;
};

// The keys of a GROUP BY. If the ids of all keys together fit 64 bits, a group is known by that
// packed key. Without keys, the one group has the packed key 0.
struct Grouping {
  Grouping(std::span<const ExpressionPtr> expressions, Program& program);

  std::vector<GroupKey> keys;
  bool is_packed = true;
  UInt128 ids = 1;  // how many packed keys there can be
  int packed_node = -1;
};

}  // namespace circa
