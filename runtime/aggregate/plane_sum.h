// Sums that need no decoded rows: of a scaled column, or of the product of two, perhaps as
// CASE WHEN … THEN that ELSE 0.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/scan/predicate.h"
#include "runtime/scan/program.h"
#include "stats/moments.h"
#include "storage/tile.h"

namespace circa {

// numerator / divisor. The divisor is 1 for a sum of stored integers.
struct ExactSum {
  Int128 numerator = 0;
  double divisor = 1;
};

// Gives the chunk of a column, in one segment and at one precision.
using ChunkOf = std::function<const ColumnChunk&(int column)>;

class PlaneSum {
 public:
  PlaneSum() = default;
  // Has no columns unless the node has such a form.
  PlaneSum(const Program& program, int node);

  // The value is NULL just where one of them is.
  std::vector<int> Columns() const;

  // The condition of its CASE, or null. With one, the value is never NULL.
  const Predicate* gate() const { return gate_.get(); }

  // The planes, or pairs of planes, that summing a block takes, perhaps with the values' moments.
  // Infinite if the segment's encodings do not allow it.
  double Cost(const ChunkOf& chunk_of, bool with_moments) const;
  class InTile;

  // Whether the factors are doubles of which so few planes are read that floats can hold them. Then
  // InFloats takes the place of InTile, and errs by up to kNarrowError of the largest value a row.
  static constexpr double kNarrowError = 0x1p-15;
  bool IsNarrow(const ChunkOf& chunk_of) const;
  double InFloats(Tile& tile, const Mask& rows) const;

  // Whether the sum over a whole segment follows from its statistics, and that sum.
  bool IsRecorded(const Segment& segment) const;
  ExactSum OfSegment(const Segment& segment) const;

 private:
  // (column × multiplier + addend) / divisor.
  struct Factor {
    int column = -1;
    bool is_real = false;
    int64_t multiplier = 1;
    int64_t addend = 0;
    double divisor = 1;
  };
  // In one segment: (base + step × code) / divisor, modulo 2^128.
  struct Line {
    UInt128 base = 1;
    UInt128 step = 0;
    double divisor = 1;
  };

  static bool ReadFactor(const Program& program, int index, Factor& factor);
  static Line LineOf(const Factor& factor, const ColumnChunk& chunk);
  bool IsLinear(const ChunkOf& chunk_of) const;

  std::vector<Factor> factors_;
  std::shared_ptr<const Predicate> gate_;
  Int128 constant_ = 0;  // what passes the gate, if there are no factors
};

// Sums rows of the open tile.
class PlaneSum::InTile {
 public:
  InTile(const PlaneSum& sum, Tile& tile, Batch& batch) : sum_(sum), tile_(tile), batch_(batch) {}

  // Over the `count` rows of the mask, none of which is NULL. If `moments` is given, it gets their
  // first two powers, of the stored integers if the values have those.
  ExactSum OfRows(const Mask& rows, size_t count, Moments* moments);

 private:
  ExactSum OfFactors(const Mask& rows, size_t count, Moments* moments);

  const PlaneSum& sum_;
  Tile& tile_;
  Batch& batch_;
  // Of the factors, once a row has needed them.
  bool is_open_ = false;
  std::array<Line, 2> lines_;
  std::array<PlaneSpan, 2> codes_;
};

}  // namespace circa
