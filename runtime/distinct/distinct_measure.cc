#include "runtime/distinct/distinct_measure.h"

#include <algorithm>
#include <bit>

#include "base/refusal.h"
#include "circa/error.h"

namespace circa {
namespace {

GroupKey KeyOf(const ExpressionPtr& argument, Program& program) {
  if (argument->type.id == TypeId::kInterval)
    throw MissingFeature(
        "a distinct count of an INTERVAL is not supported. Count epoch(…) of it instead");
  return std::move(Grouping({&argument, 1}, program).keys[0]);
}

std::optional<uint64_t> NullIdOf(const GroupKey& key) {
  if (key.coding == KeyCoding::kRealBits) return 0;
  if (key.coding == KeyCoding::kOrdinal ? key.domain->has_nulls() : key.nullable)
    return static_cast<uint64_t>(key.ids - 1);
  const auto null = std::ranges::find(key.listed.valid, 0);
  if (null == key.listed.valid.end()) return std::nullopt;
  return null - key.listed.valid.begin();
}

}  // namespace

DistinctMeasure::DistinctMeasure(const Aggregate& aggregate, size_t rows_measure,
                                 const Grouping& grouping, Program& program)
    : measure(rows_measure), key(KeyOf(aggregate.argument, program)), null_id(NullIdOf(key)) {
  const uint64_t rows = program.table().rows;
  most_values = static_cast<double>(
      is_numbered() ? std::min<UInt128>(key.ids - (null_id ? 1 : 0), rows) : rows);

  // Beyond this, clearing and counting the bits takes longer than hashing the rows.
  constexpr uint64_t kBitsPerRow = 32;
  constexpr uint64_t kAlwaysSmall = 1 << 16;
  const uint64_t most_bits = std::max(kAlwaysSmall, kBitsPerRow * rows);
  if (!is_numbered() || !grouping.is_packed || key.ids > most_bits || grouping.ids > most_bits)
    return;
  shift = static_cast<int>(std::bit_width(static_cast<uint64_t>(key.ids - 1)));
  const UInt128 needed = ((grouping.ids - 1) << shift) + key.ids;
  if (needed > most_bits) return;
  bits = static_cast<uint64_t>(needed);
  bit_node = grouping.keys.empty()
                 ? key.node
                 : program.AddScale(grouping.packed_node, int64_t{1} << shift, key.node);
}

}  // namespace circa
