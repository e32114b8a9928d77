#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/aggregate/aggregator.h"
#include "runtime/sample/pools.h"

namespace circa {

// The blocks that a round is to take from each stratum.
struct Draft {
  std::vector<size_t> blocks;
  double rows = 0;
  double strata = 0;  // that it takes any from
};

// Reads the strata in rounds, each from a block that the seed picks, and round the end. A round's
// size is a level: the share of its unread rows that it takes from a typical stratum.
class SampleReader {
 public:
  SampleReader(const SamplePlan& sample, uint64_t seed, const PrecisionLevel* level);

  // The share of its unread rows that a stratum of the tier gives at that level.
  double RateOf(size_t tier, double level) const;
  double RowsAt(double level) const;

  // A horizon is a level that several rounds reach together. The later ones have fewer rows left to
  // estimate, so they reach it with fewer rows than a single round would, and it may exceed 1.
  static constexpr double kLargestLevel = 0.125;
  // The weight of the rows in a single round that would be as accurate, or 0 if they read it all.
  double WeightAt(size_t tier, double horizon) const;
  // The share of its unread rows that they take.
  double ShareAt(size_t tier, double horizon) const;
  double RowsToReach(double horizon) const;

  // Some rows of every stratum that has any left, and all of those that `finish` flags.
  Draft DraftRound(double level, const std::vector<bool>& finish) const;
  // That share of each stratum, in whole blocks, as far as it is stored.
  Draft DraftAt(std::span<const double> rates) const;
  // Takes a stratum out of a draft.
  void LeaveOut(size_t stratum, Draft& draft) const;
  // Passes over the rows of groups that are not wanted. The samples, which cover each stratum that
  // had rows left, last until the next round.
  std::span<const StratumSample> ReadRound(const Draft& draft, WantedGroups wanted);
  // Reads the unread rows of the wanted groups, in the flagged strata. No round may follow.
  void Sweep(WantedGroups wanted, const std::vector<bool>& strata);
  // The exact state of the whole aggregation. If it is interrupted, rounds may still follow.
  Partial Finish();
  // The rows that Finish would scan.
  double RowsToFinish() const;

  // Later rounds read only these planes. The values' drifts are for the caller to allow for.
  void Coarsen(const PrecisionLevel& level) { level_ = &level; }
  const PrecisionLevel* level() const { return level_; }

  // All rows read so far, and the segments that statistics answer.
  const Partial& total() const { return total_; }
  double Unread(size_t stratum) const { return cursors_[stratum].rows; }
  // Those of them that are stored.
  double Available(size_t stratum) const {
    return cursors_[stratum].rows - cursors_[stratum].omitted;
  }
  double unread() const { return unread_; }
  // How many strata have unread rows.
  size_t strata_left() const { return strata_left_; }
  // The least share that has been read of any stratum but those untouched, and the rows of those.
  double ShareRead() const { return share_read_; }
  double untouched() const { return untouched_; }
  // Of the rounds that were finished.
  ScanCost cost() const { return cost_; }
  size_t groups() const { return groups_; }
  // How many groups of one size would have shown that many. It may be infinite.
  double ImpliedGroups() const;
  // The share of their rows that passed the filter, in groups that were wanted.
  double Density() const {
    return static_cast<double>(cost_.passed) /
           static_cast<double>(std::max<uint64_t>(cost_.rows, 1));
  }
  // The same in the first round, before any group was passed over.
  double first_density() const { return first_density_; }
  // How many threads a round can keep busy.
  size_t StripesFor(double rows, double strata) const;
  int rounds() const { return rounds_; }
  uint64_t seed() const { return seed_; }

 private:
  // The unread blocks of a stratum.
  struct Cursor {
    uint32_t next = 0;
    uint32_t blocks = 0;
    uint32_t rows = 0;
    uint32_t omitted = 0;  // of those
    // Of the whole segment: its blocks, and the rows that its last one lacks.
    uint32_t end = 0;
    uint32_t padding = 0;
    uint32_t tier = 0;

    // In that many of its next blocks.
    uint32_t RowsIn(size_t count) const {
      return static_cast<uint32_t>(count * kBlockRows) - (next + count >= end ? padding : 0);
    }
  };
  // Blocks that may wrap round the end of their segment. The second piece may be empty.
  using Arc = std::array<Piece, 2>;

  // Rows that were read without some of their groups, which the exact answer has to make up for.
  struct Skipped {
    std::vector<Piece> pieces;
    std::vector<uint8_t> groups;
  };

  Arc ArcOf(size_t stratum, size_t first, size_t blocks) const;
  Arc Rest(size_t stratum) const;
  // `rate_of(stratum)` is as in DraftAt.
  template <typename RateOfStratum>
  Draft DraftBy(const RateOfStratum& rate_of) const;
  // Lists the takes, and moves the cursors past them.
  void TakeBlocks(const Draft& draft);
  bool MustRescan() const;
  double Tolerance(double rows) const;
  void Scan(const Draft& draft, WantedGroups wanted);
  // Returns the list for the pieces that are read without the groups that are not wanted.
  std::vector<Piece>& NoteSkipped(WantedGroups wanted);

  const SamplePlan& sample_;
  uint64_t seed_;
  const PrecisionLevel* level_ = nullptr;
  std::vector<Cursor> cursors_;
  std::vector<double> tier_rows_;
  double unread_ = 0;
  size_t strata_left_ = 0;
  double share_read_ = 0;
  double untouched_ = 0;
  Partial total_;
  std::vector<Take> takes_;
  std::vector<StratumSample> samples_;
  double first_density_ = 1;
  size_t groups_ = 0;
  uint64_t largest_group_ = 0;  // its rows among those drawn
  std::vector<Skipped> skipped_;
  ScanCost cost_;
  int rounds_ = 0;
};

}  // namespace circa
