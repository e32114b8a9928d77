#include "runtime/sample/sample_reader.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "runtime/aggregate/statistics.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

// Compressed text is unpacked a tile at a time, so it is sampled that way too.
size_t GrainOf(const AggregatePlan& plan) { return plan.reads_text ? kTileBlocks : 1; }

size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

SampleReader::SampleReader(const SamplePlan& sample, uint64_t seed)
    : sample_(sample),
      tier_rows_(sample.tier_rates.size()),
      total_(sample.plan.grouping, sample.plan.measures.sample, kTileRows),
      swept_strata_(sample.strata.size()) {
  const size_t grain = GrainOf(sample.plan);
  cursors_.reserve(sample.strata.size());
  for (const Stratum& stratum : sample.strata) {
    const Segment& segment = *sample.plan.table().segments[stratum.segment];
    const size_t starts = RoundUp(segment.blocks(), grain) / grain;
    cursors_.push_back(
        {Below(RandomAt(seed, segment.id), starts) * grain, segment.blocks(), segment.rows});
    tier_rows_[stratum.tier] += segment.rows;
    unread_ += segment.rows;
  }
  AddStatistics(sample.plan, total_);
}

double SampleReader::RateOf(size_t tier, double level) const {
  const double rate = level * sample_.tier_rates[tier];
  return rate > 0.5 ? 1 : rate;  // the rest costs less than its uncertainty would
}

double SampleReader::RowsAt(double level) const {
  double rows = 0;
  for (size_t tier = 0; tier < tier_rows_.size(); ++tier)
    rows += tier_rows_[tier] * RateOf(tier, level);
  return rows;
}

double SampleReader::ShareRead() const {
  double share = 1;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    const double rows = sample_.plan.table().segments[sample_.strata[i].segment]->rows;
    share = std::min(share, 1 - cursors_[i].rows / rows);
  }
  return share;
}

SampleReader::Arc SampleReader::NextBlocks(size_t stratum, size_t blocks) const {
  const size_t segment = sample_.strata[stratum].segment;
  const size_t first = cursors_[stratum].next;
  const size_t leading = std::min(blocks, sample_.plan.table().segments[segment]->blocks() - first);
  return {Piece{segment, first, leading}, Piece{segment, 0, blocks - leading}};
}

std::span<const StratumSample> SampleReader::ReadRound(double level,
                                                       const std::vector<bool>& finish) {
  const Table& table = sample_.plan.table();
  samples_.clear();
  samples_.reserve(cursors_.size());
  std::vector<Arc> arcs;
  arcs.reserve(cursors_.size());
  double round_rows = 0;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    Cursor& cursor = cursors_[i];
    const Stratum& stratum = sample_.strata[i];
    if (cursor.blocks == 0) continue;
    const size_t all_blocks = table.segments[stratum.segment]->blocks();
    const double rate = finish[i] || !stratum.is_bounded ? 1 : RateOf(stratum.tier, level);
    auto blocks = static_cast<size_t>(std::ceil(rate * cursor.rows / kBlockRows));
    // The last block may hold a single row, whose weight would be huge.
    if (cursor.next + blocks >= all_blocks) ++blocks;
    blocks = std::min(RoundUp(blocks, GrainOf(sample_.plan)), cursor.blocks);
    const Arc& arc = arcs.emplace_back(NextBlocks(i, blocks));
    const auto rows = static_cast<uint32_t>(RowsIn(table, arc[0]) + RowsIn(table, arc[1]));
    samples_.push_back({i, static_cast<double>(cursor.rows), static_cast<double>(rows)});
    cursor = {(cursor.next + blocks) % all_blocks, cursor.blocks - blocks, cursor.rows - rows};
    tier_rows_[stratum.tier] -= rows;
    round_rows += rows;
  }
  unread_ -= round_rows;
  Scan(arcs, round_rows);
  for (StratumSample& sample : samples_) total_.Merge(*sample.partial, &sample.slots);
  ++rounds_;
  return samples_;
}

void SampleReader::Scan(std::span<const Arc> arcs, double rows) {
  const AggregatePlan& plan = sample_.plan;
  const auto work = static_cast<uint64_t>(rows) * GrainOf(plan);
  std::vector<ScanCost> costs(std::min(arcs.size(), StripesForRows(work)));
  ForEachInParallel(costs.size(), [&](size_t part) {
    Aggregator aggregator(plan);
    const size_t end = arcs.size() * (part + 1) / costs.size();
    for (size_t i = arcs.size() * part / costs.size(); i < end; ++i) {
      if (i + 1 < end) aggregator.Prefetch(arcs[i + 1][0]);
      Partial& partial = samples_[i].partial.emplace(plan.grouping, plan.measures.sample,
                                                     static_cast<uint64_t>(samples_[i].rows) * 2);
      for (const Piece& piece : arcs[i]) aggregator.Add(piece, partial);
    }
    costs[part] = aggregator.cost();
  });
  for (const ScanCost& cost : costs) cost_ += cost;
}

std::vector<Piece> SampleReader::UnreadPieces(const std::vector<bool>& strata, bool flagged) const {
  std::vector<Piece> pieces;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    if (strata[i] != flagged) continue;
    for (const Piece& piece : NextBlocks(i, cursors_[i].blocks)) pieces.push_back(piece);
  }
  return pieces;
}

void SampleReader::Sweep(std::vector<uint8_t> wanted, const std::vector<bool>& strata) {
  total_.Merge(AggregateExactly(sample_.plan, UnreadPieces(strata, true), wanted, cost_));
  swept_groups_ = std::move(wanted);
  swept_strata_ = strata;
  ++rounds_;
}

Partial SampleReader::Finish() {
  const AggregatePlan& plan = sample_.plan;
  Partial exact = AggregateExactly(plan, UnreadPieces(swept_strata_, false), {}, cost_);
  if (!swept_groups_.empty()) {
    for (uint8_t& wanted : swept_groups_) wanted ^= 1;
    exact.Merge(AggregateExactly(plan, UnreadPieces(swept_strata_, true), swept_groups_, cost_));
  }
  exact.Merge(total_);
  ++rounds_;
  return exact;
}

}  // namespace circa
