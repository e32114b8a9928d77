#include "runtime/sample/sample_reader.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "runtime/aggregate/statistics.h"
#include "runtime/aggregate/table_scan.h"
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
      total_(sample.plan.grouping, sample.plan.measures.sample, kTileRows) {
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
                                                       const std::vector<bool>& finish,
                                                       WantedGroups wanted) {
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
  Scan(arcs, round_rows, wanted);
  if (!wanted.empty()) NoteSkipped(arcs, wanted);
  for (StratumSample& sample : samples_) total_.Merge(*sample.partial, &sample.slots);
  ++rounds_;
  return samples_;
}

void SampleReader::Scan(std::span<const Arc> arcs, double rows, WantedGroups wanted) {
  const AggregatePlan& plan = sample_.plan;
  // Starting on a stratum takes about as long as two more blocks.
  const uint64_t work = static_cast<uint64_t>(rows) * GrainOf(plan) + arcs.size() * 2 * kBlockRows;
  std::vector<ScanCost> costs(std::min(arcs.size(), StripesForRows(work)));
  ForEachInParallel(costs.size(), [&](size_t part) {
    Aggregator aggregator(plan, {wanted, level_ != nullptr ? &level_->precision : nullptr});
    const size_t end = arcs.size() * (part + 1) / costs.size();
    for (size_t i = arcs.size() * part / costs.size(); i < end; ++i) {
      Partial& partial = samples_[i].partial.emplace(plan.grouping, plan.measures.sample,
                                                     static_cast<uint64_t>(samples_[i].rows));
      const Piece following = i + 1 < end ? arcs[i + 1][0] : Piece{};
      aggregator.Add(arcs[i][0], partial, arcs[i][1].blocks > 0 ? arcs[i][1] : following);
      aggregator.Add(arcs[i][1], partial, following);
    }
    costs[part] = aggregator.cost();
  });
  for (const ScanCost& cost : costs) cost_.bytes += cost.bytes;
  cost_.rows += static_cast<uint64_t>(rows);
}

void SampleReader::NoteSkipped(std::span<const Arc> arcs, WantedGroups wanted) {
  Skipped& skipped = skipped_.emplace_back();
  for (const Arc& arc : arcs) skipped.pieces.insert(skipped.pieces.end(), arc.begin(), arc.end());
  for (const uint8_t flag : wanted) skipped.groups.push_back(flag ^ 1);
}

void SampleReader::Sweep(WantedGroups wanted, const std::vector<bool>& strata) {
  std::vector<Arc> arcs;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    if (strata[i]) arcs.push_back(NextBlocks(i, std::exchange(cursors_[i].blocks, 0)));
  }
  NoteSkipped(arcs, wanted);
  total_.Merge(AggregatePieces(sample_.plan, skipped_.back().pieces, {wanted}, cost_).passed);
  ++rounds_;
}

Partial SampleReader::Finish() {
  const AggregatePlan& plan = sample_.plan;
  ++rounds_;
  // Rounded values are of no use to it, and brackets need all rows to pass through them.
  if (level_ != nullptr || plan.measures.exact.lists > 0) {
    cost_.rows = 0;
    return AggregateTable(plan, nullptr, cost_).passed;
  }
  std::vector<Piece> unread;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    for (const Piece& piece : NextBlocks(i, cursors_[i].blocks)) unread.push_back(piece);
  }
  Partial exact = AggregatePieces(plan, unread, {}, cost_).passed;
  for (const Skipped& skipped : skipped_) {
    exact.Merge(AggregatePieces(plan, skipped.pieces, {skipped.groups}, cost_).passed);
  }
  exact.Merge(total_);
  cost_.rows = plan.scanned_rows;
  return exact;
}

}  // namespace circa
