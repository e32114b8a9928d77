#include "runtime/join/expansion.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/paced.h"
#include "base/random.h"
#include "kernels/encode.h"

namespace circa {
namespace {

// The pairs are numbered by left place, and then by right place.
struct Numbering {
  Lease lease;
  Buffer<uint32_t> partners;  // by left place: the first right one
  Buffer<uint64_t> firsts;    // by left place: its first pair; and last, the number of pairs
  bool has_unmatched = false;

  // The left places of the pairs `first + offsets[i]`. The searches move in step, so that none
  // waits for its own loads.
  void LeftsOf(uint64_t first, std::span<const uint32_t> offsets, CodeRange among,
               uint32_t* lefts) const {
    std::fill_n(lefts, offsets.size(), among.first);
    for (size_t count = among.last - among.first + 1; count > 1; count -= count / 2) {
      const auto half = static_cast<uint32_t>(count / 2);
      for (size_t i = 0; i < offsets.size(); ++i)
        lefts[i] += half & -static_cast<uint32_t>(firsts[lefts[i] + half] <= first + offsets[i]);
    }
  }

  uint32_t LeftOf(uint64_t pair, CodeRange among) const {
    uint32_t left = 0;
    LeftsOf(pair, std::array{0U}, among, &left);
    return left;
  }
};

class PairLink : public SegmentLink {
 public:
  PairLink(std::shared_ptr<const Numbering> numbering, const Segment& segment, uint64_t first_pair,
           bool is_shuffled, const KeyIndex* right)
      : numbering_(std::move(numbering)),
        id_(segment.id),
        first_pair_(first_pair),
        is_shuffled_(is_shuffled),
        is_right_(right != nullptr) {
    reach.rows = segment.rows;
    const CodeRange all{0, numbering_->partners.size() - 1};
    lefts_ = {numbering_->LeftOf(first_pair, all),
              numbering_->LeftOf(first_pair + reach.rows - 1, all)};
    reach.may_miss = is_right_ && numbering_->has_unmatched;
    if (!is_right_) {
      reach.places = lefts_;
    } else if (right->places() > 0) {
      reach.places = {0, right->places() - 1};
    }
  }

 private:
  void Find(size_t first_block, size_t blocks, uint32_t* places) const override {
    const size_t first_row = first_block * kBlockRows;
    const size_t count = std::min(blocks * kBlockRows, reach.rows - first_row);
    const Numbering& numbering = *numbering_;
    const auto place_of = [&](uint64_t pair, uint32_t left) {
      return is_right_
                 ? static_cast<uint32_t>(numbering.partners[left] + (pair - numbering.firsts[left]))
                 : left;
    };
    if (is_shuffled_) {
      std::iota(places, places + count, first_row);
      Permute(id_, reach.rows, {places, count});
      std::array<uint32_t, kTileRows> lefts;
      numbering.LeftsOf(first_pair_, {places, count}, lefts_, lefts.data());
      for (size_t row = 0; row < count; ++row)
        places[row] = place_of(first_pair_ + places[row], lefts[row]);
      return;
    }
    const uint64_t begin = first_pair_ + first_row;
    // Each left row writes whole runs, and the next overwrites the excess. That spares the many
    // rows with few partners a mispredicted branch.
    constexpr uint32_t kRun = 8;
    std::array<uint32_t, kTileRows + kRun> written;
    const uint32_t step = is_right_ ? 1 : 0;
    size_t row = 0;
    for (uint32_t left = numbering.LeftOf(begin, lefts_); row < count; ++left) {
      const size_t end = std::min<uint64_t>(numbering.firsts[left + 1] - begin, count);
      uint32_t place = place_of(begin + row, left);
      do {
        for (uint32_t i = 0; i < kRun; ++i) written[row + i] = place + i * step;
        place += kRun * step;
      } while ((row += kRun) < end);
      row = end;
    }
    std::copy_n(written.begin(), count, places);
  }

  std::shared_ptr<const Numbering> numbering_;
  uint64_t id_;
  uint64_t first_pair_;
  bool is_shuffled_;
  bool is_right_;
  CodeRange lefts_;
};

std::shared_ptr<Numbering> NumberPairs(const KeyIndex& left, const Prober& prober,
                                       const KeyIndex& right, bool is_outer, DerivedCache& cache) {
  auto numbering = std::make_shared<Numbering>();
  numbering->lease = cache.Reserve(12.0 * left.places(), "the index of a join");
  numbering->partners.resize(left.places());
  numbering->firsts.resize(size_t{left.places()} + 1);
  left.ForEachBatch(prober.program(), [&](Batch& batch, const uint32_t* places) {
    std::array<uint32_t, kTileRows> entries;
    prober.Find(batch, entries.data());
    for (size_t row = 0; row < batch.size(); ++row) {
      numbering->partners[places[row]] = right.FirstPlace(entries[row]);
      numbering->firsts[places[row]] = right.RowsOf(entries[row]);
    }
  });
  uint64_t pairs = 0;
  bool has_unmatched = false;
  PacedForEach(std::span(numbering->firsts).first(left.places()), [&](uint64_t& count) {
    has_unmatched |= count == 0;
    pairs += std::max<uint64_t>(std::exchange(count, pairs), is_outer ? 1 : 0);
  });
  numbering->firsts.back() = pairs;
  numbering->has_unmatched = is_outer && has_unmatched;
  return numbering;
}

}  // namespace

Expansion::Expansion(const std::shared_ptr<const Table>& table, const ExpressionPtr& filter,
                     const std::vector<ExpressionPtr>& probes,
                     const std::shared_ptr<const KeyIndex>& index, bool is_outer,
                     const PairDemand& demand, DerivedCache& cache)
    : left{KeyIndex::Of(table, {}, filter, cache)}, right{index} {
  left.lineage.text = "left";
  right.lineage.text = "right";
  const auto numbering =
      NumberPairs(*left.index, Prober(table, probes, *index), *index, is_outer, cache);
  auto made = std::make_shared<Table>();
  made->rows = std::min(numbering->firsts.back(), demand.wanted);
  const bool is_shuffled = demand.shuffles && demand.shuffles(made->rows);
  // Any column takes at least a bit of each row.
  cache.Reserve(static_cast<double>(made->rows) / 8,
                fmt::format("the {} rows of a many-to-many join", made->rows));
  for (uint64_t first = 0; first < made->rows; first += kSegmentRows) {
    Checkpoint();
    const Segment& segment = *made->segments.emplace_back(
        BareSegment(RandomAt(table->segments[0]->id, first),
                    static_cast<uint32_t>(std::min(kSegmentRows, made->rows - first))));
    left.segments.push_back(
        std::make_shared<PairLink>(numbering, segment, first, is_shuffled, nullptr));
    right.segments.push_back(
        std::make_shared<PairLink>(numbering, segment, first, is_shuffled, index.get()));
  }
  pairs = std::move(made);
}

}  // namespace circa
