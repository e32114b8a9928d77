#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/vector.h"
#include "kernels/decode.h"
#include "runtime/scan/program.h"
#include "storage/tile.h"

namespace circa {

// Computes a program's nodes, on demand and once each, for some rows of the open tile.
// Used on one thread, whose next batch inherits its memory.
class Batch {
 public:
  Batch(const Program& program, Tile& tile);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  // Forgets all values. From now on they cover the `count` rows of `rows`, which must stay as it
  // is. Unless `only_those`, they cover the whole tile where that is quicker.
  void Choose(const Mask& rows, size_t count, bool only_those);

  // The number of rows that the values cover.
  size_t size() const { return rows_.count; }
  size_t blocks() const { return BlocksFor(rows_.count); }
  bool is_compact() const { return rows_.mask != nullptr; }

  // Valid until the next Choose. Its numbers are followed by kDecodeSlack readable ones.
  const Vector& Values(int node);

  // A mask of the tile's rows as one of the batch's rows, and back. Each gives `mask` or `scratch`.
  const Mask& ToBatch(const Mask& mask, Mask& scratch) const;
  const Mask& ToTile(const Mask& mask, Mask& scratch) const;

 private:
  void Compute(const Node& node, Vector& out);
  void ComputeChoice(const Node& node, Vector& out);
  void ComputeTest(const Node& node, Vector& out);
  void ComputeRetype(const Node& node, Vector& out);
  void ComputeEvaluated(const Node& node, Vector& out);
  // Makes a row NULL where any input is.
  void InheritNulls(const Node& node, Vector& out);
  template <typename T>
  Operand<T> OperandOf(int node);

  const Program& program_;
  Tile& tile_;
  RowChoice rows_;
  uint64_t choice_ = 0;
  std::vector<uint64_t> computed_;  // for each node, the choice that its values belong to
  std::vector<Vector> values_;
  std::vector<const Vector*> inputs_;
};

}  // namespace circa
