#include "runtime/sample/sample_reader.h"

#include <algorithm>
#include <bit>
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

SampleReader::SampleReader(const SamplePlan& sample, uint64_t seed, const PrecisionLevel* level)
    : sample_(sample),
      seed_(seed),
      level_(level),
      tier_rows_(sample.tier_rates.size()),
      total_(sample.plan.grouping, sample.plan.measures.sample, kTileRows) {
  const size_t grain = GrainOf(sample.plan);
  cursors_.reserve(sample.strata.size());
  for (const Stratum& stratum : sample.strata) {
    const Segment& segment = *sample.plan.table().segments[stratum.segment];
    const size_t starts = RoundUp(segment.blocks(), grain) / grain;
    cursors_.push_back({Below(RandomAt(seed, segment.id), starts) * grain, segment.blocks(),
                        segment.rows, segment.omitted});
    tier_rows_[stratum.tier] += segment.rows;
    unread_ += segment.rows;
  }
  untouched_ = unread_;
  AddStatistics(sample.plan, total_);
}

double SampleReader::RateOf(size_t tier, double level) const {
  const double rate = level * sample_.tier_rates[tier];
  if (sample_.stored != nullptr && cursors_[tier].omitted > 0)
    return std::min(rate, Available(tier) / Unread(tier));
  return rate > 0.5 ? 1 : rate;  // the rest costs less than its uncertainty would
}

double SampleReader::RowsAt(double level) const {
  double rows = 0;
  for (size_t tier = 0; tier < tier_rows_.size(); ++tier)
    rows += tier_rows_[tier] * RateOf(tier, level);
  return rows;
}

double SampleReader::WeightAt(size_t tier, double horizon) const {
  if (sample_.stored != nullptr) {
    // One round reaches its horizon. A stratum that has run out can narrow nothing.
    const double rate = RateOf(tier, horizon);
    return rate == 1 ? 0 : 1 / std::max(rate, 1e-30);
  }
  const bool ends = RateOf(tier, std::min(horizon, kLargestLevel)) == 1;
  return ends ? 0 : 1 / (horizon * sample_.tier_rates[tier]);
}

double SampleReader::ShareAt(size_t tier, double horizon) const {
  // What k rounds that each take r of the rest add up to is a geometric series.
  return 1 / (1 + WeightAt(tier, horizon) * (1 - RateOf(tier, std::min(horizon, kLargestLevel))));
}

double SampleReader::RowsToReach(double horizon) const {
  double rows = 0;
  for (size_t tier = 0; tier < tier_rows_.size(); ++tier)
    rows += tier_rows_[tier] * ShareAt(tier, horizon);
  return rows;
}

SampleReader::Arc SampleReader::NextBlocks(size_t stratum, size_t blocks) const {
  const size_t segment = sample_.strata[stratum].segment;
  const size_t first = cursors_[stratum].next;
  const size_t leading = std::min(blocks, sample_.plan.table().segments[segment]->blocks() - first);
  return {Piece{segment, first, leading}, Piece{segment, 0, blocks - leading}};
}

uint32_t SampleReader::RowsOf(const Arc& arc) const {
  const Table& table = sample_.plan.table();
  return static_cast<uint32_t>(RowsIn(table, arc[0]) + RowsIn(table, arc[1]));
}

Draft SampleReader::DraftRound(double level, const std::vector<bool>& finish) const {
  std::vector<double> rates(cursors_.size());
  for (size_t i = 0; i < rates.size(); ++i) {
    // Even a level of 0 takes a block.
    rates[i] =
        !finish.empty() && finish[i] ? 1 : std::max(RateOf(sample_.strata[i].tier, level), 1e-30);
  }
  return DraftAt(rates);
}

Draft SampleReader::DraftAt(std::span<const double> rates) const {
  Draft draft{std::vector<size_t>(cursors_.size())};
  for (size_t i = 0; i < cursors_.size(); ++i) {
    const Cursor& cursor = cursors_[i];
    const Segment& segment = *sample_.plan.table().segments[sample_.strata[i].segment];
    if (cursor.blocks == 0 || rates[i] == 0) continue;
    auto blocks = std::max<size_t>(std::ceil(rates[i] * cursor.rows / kBlockRows), 1);
    // The last block may hold a single row, whose weight would be huge.
    if (segment.omitted == 0 && cursor.next + blocks >= segment.blocks()) ++blocks;
    draft.blocks[i] = std::min(RoundUp(blocks, GrainOf(sample_.plan)), cursor.blocks);
    draft.rows += RowsOf(NextBlocks(i, draft.blocks[i]));
    ++draft.strata;
  }
  return draft;
}

void SampleReader::LeaveOut(size_t stratum, Draft& draft) const {
  if (draft.blocks[stratum] == 0) return;
  draft.rows -= RowsOf(NextBlocks(stratum, std::exchange(draft.blocks[stratum], 0)));
  --draft.strata;
}

// Unequal weights in a pool widen the interval of a group by up to this share of its sum. That is
// a small part of what the round's chance leaves, even for the largest group.
double SampleReader::Tolerance(double rows) const {
  if (rows == 0) return -1;
  if (cost_.rows == 0) return takes_.empty() ? 1 : 0;  // a pilot bets nothing
  const double share =
      std::min(static_cast<double>(largest_group_ + 1) / static_cast<double>(cost_.rows), 1.0);
  return std::sqrt((1 - share) / (share * rows)) / 16;
}

std::span<const StratumSample> SampleReader::ReadRound(const Draft& draft, WantedGroups wanted) {
  const double tolerance = Tolerance(draft.rows);
  takes_.clear();
  takes_.reserve(cursors_.size());
  std::vector<Arc> arcs(cursors_.size());
  share_read_ = draft.rows + static_cast<double>(cost_.rows) > 0 ? 1 : 0;
  untouched_ = 0;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    Cursor& cursor = cursors_[i];
    if (cursor.rows == 0) continue;
    const Segment& segment = *sample_.plan.table().segments[sample_.strata[i].segment];
    Take& take = takes_.emplace_back(i, cursor.rows);
    if (const size_t blocks = draft.rows > 0 ? draft.blocks[i] : 0; blocks > 0) {
      const uint32_t rows = RowsOf(arcs[i] = NextBlocks(i, blocks));
      cursor = {(cursor.next + blocks) % segment.blocks(), cursor.blocks - blocks,
                cursor.rows - rows, cursor.omitted};
      tier_rows_[sample_.strata[i].tier] -= take.rows = rows;
    }
    if (cursor.rows == segment.rows) {
      untouched_ += cursor.rows;
    } else {
      share_read_ = std::min(share_read_, 1 - cursor.rows / static_cast<double>(segment.rows));
    }
  }
  Pool(sample_, takes_, tolerance, samples_);
  if (draft.rows > 0) {
    unread_ -= draft.rows;
    Scan(arcs, draft, wanted);
    if (!wanted.empty()) NoteSkipped(arcs, wanted);
    for (StratumSample& sample : samples_) {
      if (sample.partial) total_.Merge(*sample.partial, &sample.slots);
    }
    if (++rounds_ == 1) first_density_ = Density();
  }
  groups_ = 0;
  for (size_t slot = 0; slot < total_.slots(); ++slot) {
    groups_ += *total_.Group(slot) > 0 ? 1 : 0;
    largest_group_ = std::max(largest_group_, *total_.Group(slot));
  }
  return samples_;
}

double SampleReader::ImpliedGroups() const {
  const auto seen = static_cast<double>(groups_);
  const auto rows = static_cast<double>(cost_.passed);
  // Few repeats come to rows² / 2 over the groups, and many leave none of them unseen.
  return seen >= rows ? kInfinity : std::max(seen, seen * seen / (2 * (rows - seen)) + seen / 2);
}

size_t SampleReader::StripesFor(double rows, double strata) const {
  // Starting on a stratum takes about as long as one more block.
  const auto work = static_cast<uint64_t>(rows * static_cast<double>(GrainOf(sample_.plan)) +
                                          strata * kBlockRows);
  // Each stripe has its own groups to merge.
  const size_t by_groups = std::max<size_t>(work / (256 * std::max<size_t>(groups_, 1)), 2);
  return std::min({static_cast<size_t>(std::max(strata, 1.0)), StripesForRows(work),
                   std::bit_floor(by_groups)});
}

void SampleReader::Scan(std::span<const Arc> arcs, const Draft& draft, WantedGroups wanted) {
  const AggregatePlan& plan = sample_.plan;
  // The takes of one sample that fall to one stripe.
  struct Share {
    StratumSample* sample;
    size_t begin;
    size_t end;
    std::optional<Partial> partial;
  };
  const size_t lists = plan.measures.sample.lists;
  const size_t stripes = StripesFor(draft.rows, draft.strata);
  const double per_stripe = (draft.rows + draft.strata * kBlockRows) / static_cast<double>(stripes);
  const double density = rounds_ > 0 ? Density() : 1;
  std::vector<Share> shares;
  shares.reserve(samples_.size() + stripes);
  std::vector<size_t> firsts;  // of each stripe's shares
  std::vector<std::vector<Piece>> pieces;
  double placed = 0;
  for (StratumSample& sample : samples_) {
    if (sample.rows == 0) continue;
    sample.listed.resize(sample.takes.size() * lists);
    for (size_t i = 0; i < sample.takes.size(); ++i) {
      const bool starts_stripe = placed >= per_stripe * static_cast<double>(firsts.size());
      if (starts_stripe) {
        firsts.push_back(shares.size());
        pieces.emplace_back().reserve(takes_.size() / stripes + 8);
      }
      if (starts_stripe || i == 0) shares.push_back({&sample, i});
      shares.back().end = i + 1;
      std::ranges::copy_if(arcs[sample.takes[i].stratum], std::back_inserter(pieces.back()),
                           &Piece::blocks);
      placed += sample.takes[i].rows + kBlockRows;
    }
  }
  std::vector<ScanCost> costs(firsts.size());
  firsts.push_back(shares.size());
  const auto reads = [&](size_t stripe) {
    return plan.table().segments[pieces[stripe][0].segment].get();
  };
  ForEachInParallel(costs.size(), reads, [&](size_t stripe) {
    Aggregator aggregator(plan, {wanted, level_ != nullptr ? &level_->precision : nullptr});
    std::span<const Piece> left = pieces[stripe];
    for (Share& share :
         std::span(shares).subspan(firsts[stripe], firsts[stripe + 1] - firsts[stripe])) {
      Partial& partial = share.partial.emplace(
          plan.grouping, plan.measures.sample,
          static_cast<uint64_t>(std::min(share.sample->rows, per_stripe) * density));
      std::vector<size_t> sizes(lists);
      for (size_t take = share.begin; take < share.end; ++take) {
        for (const size_t segment = left[0].segment; !left.empty() && left[0].segment == segment;
             left = left.subspan(1)) {
          aggregator.Add(left[0], partial, left.size() > 1 ? left[1] : Piece{});
        }
        for (size_t list = 0; list < lists; ++list) {
          const size_t size = partial.List(list).slots.size();
          share.sample->listed[take * lists + list] = size - std::exchange(sizes[list], size);
        }
      }
      aggregator.Flush(partial);
    }
    costs[stripe] = aggregator.cost();
  });
  for (Share& share : shares) {
    if (share.sample->partial) {
      share.sample->partial->Merge(*share.partial);
    } else {
      share.sample->partial = std::move(share.partial);
    }
  }
  for (const ScanCost& cost : costs) cost_ += {0, cost.passed, cost.bytes};
  cost_.rows += static_cast<uint64_t>(draft.rows);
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

// Rounded values are of no use to the exact answer, and brackets need all rows to pass through
// them.
bool SampleReader::MustRescan() const {
  return level_ != nullptr || sample_.plan.measures.exact.lists > 0;
}

double SampleReader::RowsToFinish() const {
  return MustRescan() ? static_cast<double>(sample_.plan.scanned_rows) : unread_;
}

Partial SampleReader::Finish() {
  const AggregatePlan& plan = sample_.plan;
  ScanCost cost;
  if (MustRescan()) return AggregateTable(plan, nullptr, cost).passed;
  std::vector<Piece> unread;
  for (size_t i = 0; i < cursors_.size(); ++i) {
    for (const Piece& piece : NextBlocks(i, cursors_[i].blocks)) unread.push_back(piece);
  }
  Partial exact = AggregatePieces(plan, unread, {}, cost).passed;
  for (const Skipped& skipped : skipped_) {
    exact.Merge(AggregatePieces(plan, skipped.pieces, {skipped.groups}, cost).passed);
  }
  exact.Merge(total_);

  return exact;
}

}  // namespace circa
