#include "runtime/sample/sample_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/paced.h"
#include "base/random.h"
#include "runtime/aggregate/statistics.h"
#include "runtime/aggregate/table_scan.h"
#include "runtime/sample/piece_queue.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

// Compressed text is unpacked a tile at a time, so it is sampled that way too.
size_t GrainOf(const AggregatePlan& plan) { return plan.reads_text ? kTileBlocks : 1; }

size_t RoundUp(size_t blocks, size_t grain) {
  static_assert(std::has_single_bit(kTileBlocks));
  return (blocks + grain - 1) & -grain;
}

void Append(const std::array<Piece, 2>& arc, std::vector<Piece>& pieces) {
  std::ranges::copy_if(arc, std::back_inserter(pieces), &Piece::blocks);
}

// Makes room in each list of a partial for `more(list)` values, so that it is not copied to grow.
template <typename More>
void ReserveLists(Partial& partial, const More& more) {
  for (size_t i = 0; i < partial.layout().lists; ++i) {
    ValueList& list = partial.List(i);
    const size_t size = list.slots.size() + more(i);
    PacedReserve(list.slots, size);
    PacedReserve(list.bits, size);
  }
}

size_t ValuesIn(const StratumSample& sample, size_t list) {
  const size_t lists = sample.listed.size() / sample.takes.size();
  size_t values = 0;
  for (size_t i = list; i < sample.listed.size(); i += lists) values += sample.listed[i];
  return values;
}

}  // namespace

SampleReader::SampleReader(const SamplePlan& sample, uint64_t seed, const PrecisionLevel* level)
    : sample_(sample),
      seed_(seed),
      level_(level),
      tier_rows_(sample.tier_rates.size()),
      strata_left_(sample.strata.size()),
      total_(sample.plan.grouping, sample.plan.measures.sample, kTileRows) {
  const size_t grain = GrainOf(sample.plan);
  cursors_.reserve(sample.strata.size());
  for (const Stratum& stratum : sample.strata) {
    const auto blocks = static_cast<uint32_t>(BlocksFor(stratum.rows - stratum.omitted));
    const size_t starts = RoundUp(blocks, grain) >> std::countr_zero(grain);
    const auto room = static_cast<uint32_t>(blocks * kBlockRows);
    cursors_.push_back({static_cast<uint32_t>(Below(RandomAt(seed, stratum.id), starts) * grain),
                        blocks, stratum.rows, stratum.omitted, blocks,
                        room - std::min(room, stratum.rows), static_cast<uint32_t>(stratum.tier)});
    tier_rows_[stratum.tier] += stratum.rows;
  }
  unread_ = static_cast<double>(sample.plan.scanned_rows);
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

SampleReader::Arc SampleReader::ArcOf(size_t stratum, size_t first, size_t blocks) const {
  const size_t segment = sample_.strata[stratum].segment;
  const size_t leading = std::min(blocks, cursors_[stratum].end - first);
  return {Piece{segment, first, leading}, Piece{segment, 0, blocks - leading}};
}

SampleReader::Arc SampleReader::Rest(size_t stratum) const {
  return ArcOf(stratum, cursors_[stratum].next, cursors_[stratum].blocks);
}

template <typename RateOfStratum>
Draft SampleReader::DraftBy(const RateOfStratum& rate_of) const {
  std::vector<size_t> counts(cursors_.size());
  const size_t grain = GrainOf(sample_.plan);
  uint64_t rows = 0;
  uint64_t strata = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    const Cursor& cursor = cursors_[i];
    const double rate = rate_of(i);
    if (cursor.blocks == 0 || rate == 0) continue;
    const double wanted = rate * cursor.rows / kBlockRows;
    auto blocks = static_cast<int64_t>(wanted);
    blocks = std::max<int64_t>(blocks + (static_cast<double>(blocks) < wanted ? 1 : 0), 1);
    // The last block may hold a single row, whose weight would be huge.
    blocks += int{cursor.omitted == 0} & int{cursor.next + blocks >= cursor.end};
    counts[i] = std::min<size_t>(RoundUp(blocks, grain), cursor.blocks);
    rows += cursor.RowsIn(counts[i]);
    ++strata;
  }
  return {std::move(counts), static_cast<double>(rows), static_cast<double>(strata)};
}

Draft SampleReader::DraftRound(double level, const std::vector<bool>& finish) const {
  // Even a level of 0 takes a block.
  std::vector<double> rates(tier_rows_.size());
  for (size_t tier = 0; tier < rates.size(); ++tier)
    rates[tier] = std::max(RateOf(tier, level), 1e-30);
  return DraftBy(
      [&](size_t i) { return !finish.empty() && finish[i] ? 1 : rates[cursors_[i].tier]; });
}

Draft SampleReader::DraftAt(std::span<const double> rates) const {
  return DraftBy([&](size_t i) { return rates[i]; });
}

void SampleReader::LeaveOut(size_t stratum, Draft& draft) const {
  if (draft.blocks[stratum] == 0) return;
  draft.rows -= cursors_[stratum].RowsIn(std::exchange(draft.blocks[stratum], 0));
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

void SampleReader::TakeBlocks(const Draft& draft) {
  takes_.clear();
  takes_.reserve(strata_left_);
  double most_left = draft.rows + static_cast<double>(cost_.rows) > 0 ? 0 : 1;
  uint64_t untouched = 0;
  for (uint32_t i = 0; i < cursors_.size(); ++i) {
    Cursor& cursor = cursors_[i];
    if (cursor.rows == 0) continue;
    const Stratum& stratum = sample_.strata[i];
    const auto blocks = static_cast<uint32_t>(draft.rows > 0 ? draft.blocks[i] : 0);
    const uint32_t rows = blocks > 0 ? cursor.RowsIn(blocks) : 0;
    takes_.emplace_back(i, stratum.kin, cursor.rows, rows, cursor.next, blocks);
    if (blocks > 0) {
      cursor.next += blocks - (cursor.next + blocks >= cursor.end ? cursor.end : 0);
      cursor.blocks -= blocks;
      cursor.rows -= rows;
      tier_rows_[cursor.tier] -= rows;
      strata_left_ -= cursor.rows == 0 ? 1 : 0;
    }
    if (cursor.rows == stratum.rows) {
      untouched += cursor.rows;
    } else {
      most_left = std::max(most_left, cursor.rows / static_cast<double>(stratum.rows));
    }
  }
  share_read_ = 1 - most_left;
  untouched_ = static_cast<double>(untouched);
}

std::span<const StratumSample> SampleReader::ReadRound(const Draft& draft, WantedGroups wanted) {
  const double tolerance = Tolerance(draft.rows);
  TakeBlocks(draft);
  Pool(sample_, takes_, tolerance, samples_);
  if (draft.rows > 0) {
    unread_ -= draft.rows;
    Scan(draft, wanted);
    if (!wanted.empty()) {
      std::vector<Piece>& pieces = NoteSkipped(wanted);
      for (const Take& take : takes_)
        Append(ArcOf(take.stratum, take.first_block, take.blocks), pieces);
    }
    ReserveLists(total_, [&](size_t list) {
      size_t values = 0;
      for (const StratumSample& sample : samples_) values += ValuesIn(sample, list);
      return values;
    });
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
  // A sampled row costs more than a scanned one, so a second thread may pay on half as many.
  const size_t by_work =
      std::max(StripesForRows(work), std::min<size_t>(StripesForRows(2 * work), 2));
  return std::min({static_cast<size_t>(std::max(strata, 1.0)), by_work, std::bit_floor(by_groups)});
}

void SampleReader::Scan(const Draft& draft, WantedGroups wanted) {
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
  double placed = 0;
  for (StratumSample& sample : samples_) {
    if (sample.rows == 0) continue;
    sample.listed.resize(sample.takes.size() * lists);
    for (size_t i = 0; i < sample.takes.size(); ++i) {
      const bool starts_stripe = placed >= per_stripe * static_cast<double>(firsts.size());
      if (starts_stripe) firsts.push_back(shares.size());
      if (starts_stripe || i == 0) shares.push_back({&sample, i});
      shares.back().end = i + 1;
      placed += sample.takes[i].rows + kBlockRows;
    }
  }
  std::vector<ScanCost> costs(firsts.size());
  firsts.push_back(shares.size());
  const auto reads = [&](size_t stripe) {
    const Share& first = shares[firsts[stripe]];
    const Stratum& stratum = sample_.strata[first.sample->takes[first.begin].stratum];
    return plan.table().segments[stratum.segment].get();
  };
  const Precision* precision = level_ != nullptr ? &level_->precision : nullptr;
  ForEachInParallel(costs.size(), reads, [&](size_t stripe) {
    const auto own = std::span(shares).subspan(firsts[stripe], firsts[stripe + 1] - firsts[stripe]);
    std::vector<Piece> pieces;
    pieces.reserve(static_cast<size_t>(draft.strata) / stripes + 8);
    for (const Share& share : own) {
      for (const Take& take : share.sample->takes.subspan(share.begin, share.end - share.begin))
        Append(ArcOf(take.stratum, take.first_block, take.blocks), pieces);
    }
    PieceQueue queue(plan, precision, std::move(pieces));
    Aggregator aggregator(plan, {wanted, precision});
    for (Share& share : own) {
      Partial& partial = share.partial.emplace(
          plan.grouping, plan.measures.sample,
          static_cast<uint64_t>(std::min(share.sample->rows, per_stripe) * density));
      ReserveLists(partial, [&](size_t /*list*/) {
        constexpr double kMargin = 1.25;
        double rows = 0;
        for (size_t i = share.begin; i < share.end; ++i) rows += share.sample->takes[i].rows;
        return static_cast<size_t>(rows * std::min(kMargin * density, 1.0));
      });
      std::vector<size_t> sizes(lists);
      for (size_t take = share.begin; take < share.end; ++take) {
        queue.AddSegment(aggregator, partial);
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
      Partial& first = share.sample->partial.emplace(std::move(*share.partial));
      ReserveLists(first, [&](size_t list) {
        return ValuesIn(*share.sample, list) - first.List(list).slots.size();
      });
    }
  }
  for (const ScanCost& cost : costs) cost_ += {0, cost.passed, cost.bytes};
  cost_.rows += static_cast<uint64_t>(draft.rows);
}

std::vector<Piece>& SampleReader::NoteSkipped(WantedGroups wanted) {
  Skipped& skipped = skipped_.emplace_back();
  for (const uint8_t flag : wanted) skipped.groups.push_back(flag ^ 1);
  return skipped.pieces;
}

void SampleReader::Sweep(WantedGroups wanted, const std::vector<bool>& strata) {
  std::vector<Piece>& pieces = NoteSkipped(wanted);
  for (size_t i = 0; i < cursors_.size(); ++i) {
    if (!strata[i]) continue;
    Append(Rest(i), pieces);
    cursors_[i].blocks = 0;
  }
  total_.Merge(AggregatePieces(sample_.plan, pieces, {wanted}, cost_).passed);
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
  for (size_t i = 0; i < cursors_.size(); ++i) Append(Rest(i), unread);
  Partial exact = AggregatePieces(plan, unread, {}, cost).passed;
  for (const Skipped& skipped : skipped_) {
    exact.Merge(AggregatePieces(plan, skipped.pieces, {skipped.groups}, cost).passed);
  }
  exact.Merge(total_);

  return exact;
}

}  // namespace circa
