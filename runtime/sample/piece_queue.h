#pragma once

#include <cstddef>
#include <vector>

#include "runtime/aggregate/aggregator.h"

namespace circa {

// Feeds an aggregator the pieces of many segments. A short piece takes less time than memory does
// to answer, so the planes of later ones are fetched meanwhile, and before that what locates them.
class PieceQueue {
 public:
  // No piece is empty. `precision` is the aggregator's, and may be null.
  PieceQueue(const AggregatePlan& plan, const Precision* precision, std::vector<Piece> pieces);

  // Adds the next piece, and those of its segment that follow it.
  void AddSegment(Aggregator& aggregator, Partial& partial);

 private:
  void FetchChunks(size_t segment) const;

  const AggregatePlan& plan_;
  const Precision* precision_;
  std::vector<Piece> pieces_;
  size_t next_ = 0;
  size_t lead_ = 1;  // how many pieces ahead the planes are fetched
};

}  // namespace circa
