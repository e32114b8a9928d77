// A value for each place of an index, as a small number that can become planes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/join/link.h"

namespace circa {

class PlaceCodes {
 public:
  // Whether there is a place, as a BOOLEAN.
  static std::shared_ptr<const PlaceCodes> Marks(const KeyIndex& index);
  // The place itself, as a BIGINT.
  static std::shared_ptr<const PlaceCodes> Places();
  // Whether a column's values can be numbered, and are worth it.
  static bool Suit(const Table& table, int column);
  // Those of a column that does suit. The table is the index's, perhaps with attached columns.
  static std::shared_ptr<const PlaceCodes> Of(const KeyIndex& index,
                                              const std::shared_ptr<const Table>& table, int column,
                                              DerivedCache& cache);

  virtual ~PlaceCodes() = default;

  struct Extent {
    std::optional<CodeRange> ordinals;
    bool has_nulls = false;  // among those that have a place
  };
  // Exact if the reach is one place.
  virtual Extent ExtentOf(const Reach& reach) const = 0;
  // As Domain::ChunkOf, with the dictionary.
  virtual ColumnChunk ChunkOf(CodeRange ordinals) const = 0;
  // Writes the blocks from `first_block` on of a chunk that has those ordinals.
  virtual void Write(std::span<const uint32_t> places, CodeRange ordinals, const ColumnChunk& chunk,
                     size_t first_block) const = 0;
  virtual size_t bytes() const { return 0; }
};

}  // namespace circa
