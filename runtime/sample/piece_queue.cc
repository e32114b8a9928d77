#include "runtime/sample/piece_queue.h"

#include <utility>

namespace circa {
namespace {

[[gnu::always_inline]] inline void FetchFields(const ColumnChunk& chunk) {
  __builtin_prefetch(&chunk.encoding);
  __builtin_prefetch(&chunk.codes);
  __builtin_prefetch(&chunk.null_count);
  __builtin_prefetch(&chunk.filler);
}

}  // namespace

PieceQueue::PieceQueue(const AggregatePlan& plan, const Precision* precision,
                       std::vector<Piece> pieces)
    : plan_(plan), precision_(precision), pieces_(std::move(pieces)) {
  size_t blocks = 0;
  for (const Piece& piece : pieces_) blocks += piece.blocks;
  if (blocks <= 2 * pieces_.size()) lead_ = 2;
}

// A compiler drops the call of a function that only prefetches.
[[gnu::always_inline]] inline void PieceQueue::FetchChunks(size_t segment) const {
  for (const int column : plan_.columns) {
    FetchFields(plan_.table().segments[segment]->columns[column]);
    if (precision_ != nullptr) FetchFields(precision_->values.Chunk(segment, column));
  }
}

void PieceQueue::AddSegment(Aggregator& aggregator, Partial& partial) {
  const size_t count = pieces_.size();
  for (const size_t segment = pieces_[next_].segment;
       next_ < count && pieces_[next_].segment == segment; ++next_) {
    const size_t ahead = next_ + lead_;
    if (ahead + 2 < count) {
      const Segment& far = *plan_.table().segments[pieces_[ahead + 2].segment];
      __builtin_prefetch(&far.rows);
      __builtin_prefetch(&far.image);
    }
    if (ahead + 1 < count) FetchChunks(pieces_[ahead + 1].segment);
    aggregator.Add(pieces_[next_], partial, ahead < count ? pieces_[ahead] : Piece{});
  }
}

}  // namespace circa
