#include "runtime/cost/aggregate_work.h"

#include <algorithm>
#include <cmath>

#include "runtime/aggregate/aggregator.h"
#include "runtime/estimate/criterion.h"

namespace circa {
namespace {

// A state of more words than this does not stay in a core's own caches.
constexpr double kCachedWords = 1 << 16;

double CellsOf(const Measure& measure, bool in_sample) {
  return (measure.sum ? 1 : 0) + (measure.min ? 1 : 0) + (measure.max ? 1 : 0) +
         measure.Powers(in_sample) + (measure.count.place != 0 ? 0.5 : 0);
}

// Of other keys, the statistics say nothing.
bool IsNumbered(const GroupKey& key) {
  return key.coding != KeyCoding::kValue && key.coding != KeyCoding::kRealBits;
}

double PossibleGroups(const AggregatePlan& plan, double rows) {
  double ids = 1;
  for (const GroupKey& key : plan.grouping.keys) {
    const OrdinalSet* passing =
        key.coding == KeyCoding::kOrdinal ? plan.filter.OrdinalsOf(key.column) : nullptr;

    ids *= passing != nullptr ? passing->Count()
           : IsNumbered(key)  ? static_cast<double>(key.ids)
                              : std::sqrt(rows);
  }
  double candidates = 0;
  for (const Piece& piece : plan.scanned) candidates += plan.keys[piece.segment].candidates;
  return std::max(std::min(ids, candidates), 1.0);
}

}  // namespace

double GroupsSeen(double groups, double rows) {
  return std::max(-groups * std::expm1(-rows / groups), 1.0);
}

AggregateWork::AggregateWork(const AggregatePlan& plan, Storage storage)
    : plan_(plan),
      storage_(std::move(storage)),
      outlook_(plan.table(), plan.filter, plan.scanned),
      possible_groups_(PossibleGroups(plan, outlook_.rows)),
      exact_(Scan(false, nullptr)) {}

double AggregateWork::GroupsAmong(double passed) const {
  return GroupsSeen(possible_groups_, passed);
}

bool AggregateWork::MayHaveManyGroups() const {
  const auto is_guessed = [](const GroupKey& key) { return !IsNumbered(key); };
  return possible_groups_ > kCachedWords || std::ranges::any_of(plan_.grouping.keys, is_guessed);
}

void AggregateWork::AddKeys(WorkSheet& sheet) const {
  const SegmentKeys& keys = plan_.keys[outlook_.segment];
  if (!keys.has_choices) {
    if (plan_.grouping.is_packed) return sheet.AddNode(plan_.grouping.packed_node);
    for (const GroupKey& key : plan_.grouping.keys) sheet.AddNode(key.node);
    return sheet.AddToRow(Step::kEvaluation, static_cast<double>(plan_.grouping.keys.size()));
  }
  double groups = 1;
  for (size_t i = 0; i < keys.choices.size(); ++i) {
    const auto choices = static_cast<double>(keys.choices[i].size());
    if (choices > 1) sheet.AddComparisons(plan_.grouping.keys[i].column, 2 * (choices - 1));
    sheet.AddToBlock(Step::kPlane, 4 * groups * (choices - 1));
    groups *= choices;
  }
}

void AggregateWork::AddByMasks(std::span<const uint8_t> on_planes, bool in_sample,
                               WorkSheet& sheet) const {
  const SegmentKeys& keys = plan_.keys[outlook_.segment];
  const double groups = std::min(keys.candidates, possible_groups_);
  const auto chunk_of = [&](int column) -> const ColumnChunk& { return sheet.Chunk(column); };
  AddKeys(sheet);
  if (!keys.has_choices) sheet.AddToRow(Step::kLane, static_cast<double>(plan_.grouping.ids) / 2);
  for (size_t i = 0; i < on_planes.size(); ++i) {
    const Measure& measure = plan_.measures.list[i];
    if (!measure.needs_values()) continue;
    const bool has_squares = measure.Powers(in_sample) == 2 && in_sample;
    sheet.AddToBlock(Step::kTile, groups / kTileBlocks);
    if (on_planes[i] == 0) {
      sheet.AddNode(measure.node);
      // A sum and its squares share a pass.
      sheet.AddToRow(Step::kLane, groups * (CellsOf(measure, in_sample) - (has_squares ? 1.4 : 0)));
      continue;
    }
    if (measure.min || measure.max) {
      // The search ends once it has met the last code, which takes about as many rows as there are.
      const double codes = static_cast<double>(chunk_of(measure.column).max_code);
      sheet.AddComparisons(measure.column, groups * (measure.min && measure.max ? 2 : 1),
                           std::min(codes * groups / (density() * kSegmentRows / 16 + 1), 1.0));
    }
    if (measure.quantile) {
      sheet.AddComparisons(measure.column, 4 * groups);
      sheet.AddPlanes(measure.column);
      // The first stages keep most of their values, and the later ones a few.
      sheet.AddToRow(Step::kEvaluation,
                     std::min(0.03 / groups + 0.05 + groups * 1e5 / outlook_.rows, 1.0));
    }
    if (!measure.sum) continue;
    if (const Predicate* gate = measure.plane_sum.gate()) sheet.AddFilter(*gate, density());
    const bool is_narrow = measure.plane_sum.IsNarrow(chunk_of);
    if (!is_narrow)
      sheet.AddToBlock(Step::kPlane, groups * measure.plane_sum.Cost(chunk_of, has_squares));
    for (const int column : measure.strict_columns) {
      sheet.AddPlanes(column);
      if (!is_narrow) continue;
      sheet.AddToBlock(Step::kDecodedPlane, groups * chunk_of(column).codes.width);
      sheet.AddToBlock(Step::kNarrowLane, groups * 3 * kBlockRows);
    }
  }
}

void AggregateWork::AddByRows(bool in_sample, WorkSheet& sheet) const {
  const Grouping& grouping = plan_.grouping;
  const Layout& layout = in_sample ? plan_.measures.sample : plan_.measures.exact;
  grouping.is_packed ? sheet.AddNode(grouping.packed_node) : AddKeys(sheet);
  // A sample has a state for each stratum.
  const double rows = in_sample ? 4 * kTileRows : outlook_.rows;
  const bool is_dense = Partial::IsDenseFor(grouping, layout, static_cast<uint64_t>(rows));
  const double words =
      GroupsAmong(rows * density()) * static_cast<double>(layout.words + (is_dense ? 0 : 4));
  if (!is_dense) sheet.AddToRow(Step::kHash, grouping.is_packed ? 1 : 2);
  if (words > kCachedWords) {
    const double misses = std::log2(words / kCachedWords) / 4;
    sheet.AddToRow(Step::kFarScatter, misses * (is_dense ? 1 : 3));
  }
  sheet.AddToRow(Step::kScatter, 0.6);
  for (const Measure& measure : plan_.measures.list) {
    if (measure.needs_values()) sheet.AddNode(measure.node);
    // All powers are added in one pass.
    const int powers = measure.Powers(in_sample);
    sheet.AddToRow(Step::kScatter, CellsOf(measure, in_sample) - (powers > 2 ? 1.5 : 0));
    if (!measure.quantile) continue;

    const double kept = in_sample ? 1 : GroupsAmong(rows) * 3e3 / rows;
    sheet.AddToRow(Step::kScatter, 3);
    sheet.AddToRow(Step::kEvaluation, std::min(kept, 1.0));
  }
}

double AggregateWork::ValuesPerGroup(const DistinctMeasure& distinct) const {
  const double passed = outlook_.rows * density();
  return GroupsSeen(std::max(distinct.most_values, 1.0), passed / GroupsAmong(passed));
}

void AggregateWork::AddDistinct(const DistinctMeasure& distinct, size_t sketch_size, bool in_sample,
                                WorkSheet& sheet) const {
  const Grouping& grouping = plan_.grouping;
  if (sketch_size == 0 && distinct.has_bitmap()) {
    sheet.AddNode(distinct.bit_node);
    const double words = static_cast<double>(distinct.bits) / 64;
    sheet.AddToRow(Step::kScatter, 1.3);
    // Two bitmaps are cleared, merged and counted. A sample's small states log their rows first.
    const double upkeep = words / std::max(outlook_.rows * density(), 1.0) * 8;
    sheet.AddToRow(Step::kFarScatter,
                   std::max(std::log2(words / kCachedWords), 0.0) / 8 + std::min(upkeep, 8.0));
    if (in_sample) sheet.AddToRow(Step::kHash, distinct.bits > kBlockRows * kBlockRows ? 3 : 0);
    return;
  }
  sheet.AddNode(distinct.key.node);
  if (!grouping.keys.empty())
    grouping.is_packed ? sheet.AddNode(grouping.packed_node) : AddKeys(sheet);
  if (!distinct.is_numbered()) sheet.AddToRow(Step::kEvaluation, sketch_size == 0 ? 8 : 1);
  if (sketch_size == 0) return sheet.AddToRow(Step::kHash, grouping.keys.empty() ? 4 : 6);
  const double passed = std::max(outlook_.rows * density(), 1.0);
  const double kept = static_cast<double>(sketch_size) / ValuesPerGroup(distinct);
  const double added = static_cast<double>(sketch_size) * GroupsAmong(passed) *
                       (1 + std::max(-std::log(kept), 0.0)) / passed;
  sheet.AddToRow(Step::kLane, 10);
  sheet.AddToRow(Step::kGather, grouping.keys.empty() ? 0 : 2);
  sheet.AddToRow(Step::kHash, std::min(4 * kept, 2.0) + 20 * added);
}

RowWork AggregateWork::Scan(bool in_sample, const Precision* precision,
                            std::span<const size_t> sketch_sizes) const {
  if (plan_.scanned.empty()) return {};
  WorkSheet sheet(plan_.program, outlook_, precision);
  sheet.AddFilter(plan_.filter, 1);
  for (const Measure& measure : plan_.measures.list) {
    if (measure.filter) sheet.AddFilter(*measure.filter, density());
  }
  FoldWeights weights;
  weights.Weigh(
      plan_, outlook_.segment,
      [&](int column) -> const ColumnChunk& { return sheet.Chunk(column); }, in_sample,
      [&](size_t /*measure*/) { return !in_sample; });
  weights.PrefersMasks(density()) ? AddByMasks(weights.on_planes, in_sample, sheet)
                                  : AddByRows(in_sample, sheet);
  const std::vector<DistinctMeasure>& distincts = plan_.measures.exact.distincts;
  for (size_t i = 0; i < distincts.size(); ++i)
    AddDistinct(distincts[i], sketch_sizes.empty() ? 0 : sketch_sizes[i], in_sample, sheet);
  RowWork work = sheet.Total();
  // A sample reads all planes in its first round.
  if (storage_) work.storage = storage_(in_sample ? nullptr : precision);
  return work;
}

RowWork AggregateWork::Keys() const {
  if (plan_.scanned.empty()) return {};
  ScanOutlook all = outlook_;
  all.density = 1;
  WorkSheet sheet(plan_.program, all, nullptr);
  AddKeys(sheet);
  if (!plan_.keys[all.segment].has_choices) sheet.AddToRow(Step::kGather, 1);
  RowWork work = sheet.Total();
  work.per_row.Add(std::exchange(work.per_passed, {}));
  return work;
}

Work AggregateWork::Upkeep(double rows) const {
  const auto stripes = static_cast<double>(StripesFor(plan_, static_cast<uint64_t>(rows), 2));
  Work work;
  work[Step::kRound] = work[Step::kWake] = 1;
  work[Step::kPiece] = stripes + static_cast<double>(plan_.scanned.size()) / 4;
  return work;
}

Work AggregateWork::Merging(double rows, double groups) const {
  const auto scanned = static_cast<uint64_t>(rows);
  const auto stripes = static_cast<double>(StripesFor(plan_, scanned, 2));
  const bool is_dense = Partial::IsDenseFor(plan_.grouping, plan_.measures.exact, scanned);
  Work work;
  work[Step::kMergedGroup] = stripes * GroupsSeen(groups, rows * density() / stripes) *
                             (is_dense                   ? 1
                              : plan_.grouping.is_packed ? 8
                                                         : 25);
  return work;
}

Work AggregateWork::Shaping(double groups) const {
  const BoundQuery& query = plan_.query;
  Work work;
  work[Step::kResultValue] =
      groups * static_cast<double>(query.keys.size() + query.aggregates.size());
  if (!query.order.empty()) work[Step::kResultValue] += groups * (query.limit ? 1 : 8);
  if (query.criterion != nullptr)
    work[Step::kResultValue] += groups * query.criterion->ValuesPerGroup();
  return work;
}

}  // namespace circa
