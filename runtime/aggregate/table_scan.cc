#include "runtime/aggregate/table_scan.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/aggregate/quantile_values.h"
#include "runtime/aggregate/statistics.h"

namespace circa {
namespace {

// How unevenly whole blocks may share out a sample, in rows. Heads matter most, being all tails.
double Unevenness(const AggregatePlan& plan, double share) {
  double variance = 0;
  for (const Piece& piece : plan.scanned) {
    if (!plan.table().segments[piece.segment]->is_head) continue;
    variance += std::min(0.25, share * static_cast<double>(piece.blocks));
  }
  return kBlockRows * (1 + 4 * std::sqrt(variance));
}

// Scans in ever larger stages. The rows so far are a sample, which narrows the brackets of the
// quantiles for the next stage. Nothing if a bracket turns out to miss.
std::optional<Scanned> ScanInStages(const AggregatePlan& plan, ScanLimits limits,
                                    uint64_t first_rows, ScanCost& cost) {
  constexpr uint64_t kGrowth = 8;
  Brackets brackets(plan.measures.list.size());
  limits.brackets = &brackets;
  std::optional<Scanned> all;
  std::vector<size_t> done(plan.scanned.size());
  uint64_t rows_read = 0;
  for (uint64_t rows = first_rows;; rows *= kGrowth) {
    const bool is_last = rows > plan.scanned_rows / 2;
    std::vector<Piece> pieces = is_last ? plan.scanned : EvenSample(plan, rows);
    for (size_t i = 0; i < pieces.size(); ++i) {
      pieces[i] = {pieces[i].segment, done[i], std::max(pieces[i].blocks, done[i]) - done[i]};
      done[i] += pieces[i].blocks;
      rows_read += RowsIn(plan.table(), pieces[i]);
    }
    Scanned stage = AggregatePieces(plan, pieces, limits, cost);
    if (all) {
      all->passed.Merge(stage.passed);
    } else {
      all = std::move(stage);
    }
    if (is_last) return BracketsHold(plan, all->passed) ? std::move(all) : std::nullopt;
    const double share = static_cast<double>(rows_read) / static_cast<double>(plan.scanned_rows);
    NarrowBrackets(plan, share, Unevenness(plan, share) / static_cast<double>(rows_read),
                   all->passed, brackets);
  }
}

}  // namespace

std::vector<Piece> EvenSample(const AggregatePlan& plan, uint64_t rows) {
  const double blocks_per_row =
      static_cast<double>(rows) / kBlockRows / static_cast<double>(plan.scanned_rows);
  std::vector<Piece> pieces;
  double due = 0.5;
  for (const Piece& piece : plan.scanned) {
    due += blocks_per_row * plan.table().segments[piece.segment]->rows;
    pieces.push_back({piece.segment, 0, std::min(static_cast<size_t>(due), piece.blocks)});
    due -= static_cast<double>(pieces.back().blocks);
  }
  return pieces;
}

Scanned AggregateTable(const AggregatePlan& plan, const Precision* precision, ScanCost& cost,
                       const Sketching* sketching) {
  const ScanLimits limits{.precision = precision, .sketching = sketching};
  constexpr uint64_t kMostBracketedGroups = 1 << 16;
  constexpr uint64_t kFirstRows = 1 << 15;
  constexpr uint64_t kFirstRowsPerGroup = 256;
  std::optional<Scanned> scanned;
  if (plan.measures.exact.lists > 0 && plan.grouping.ids <= kMostBracketedGroups &&
      Partial::IsDenseFor(plan.grouping, plan.measures.exact, plan.scanned_rows)) {
    const uint64_t first_rows =
        std::max(kFirstRows, kFirstRowsPerGroup * static_cast<uint64_t>(plan.grouping.ids));
    scanned = ScanInStages(plan, limits, first_rows, cost);
    if (!scanned) cost.rows -= plan.scanned_rows;
  }
  if (!scanned) scanned = AggregatePieces(plan, plan.scanned, limits, cost);
  AddStatistics(plan, scanned->passed);
  return std::move(*scanned);
}

}  // namespace circa
