// Turns a host's rows, or its sums of them, into the cells of a round state.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "circa/estimator.h"
#include "kernels/group_moments.h"
#include "runtime/estimator/total.h"
#include "stats/moments.h"

namespace circa::estimator {
namespace {

// Sums are taken over about this many rows at a time, which keeps their rounding small.
constexpr size_t kRunRows = 16384;
// With few groups, successive rows go to different tallies, so that none waits for the one before.
constexpr size_t kWays = 4;
constexpr size_t kFewGroups = 64;
// Up to this many, a pass in vectors for each group is faster still.
constexpr int32_t kMaskedGroups = 4;

[[noreturn]] void RefuseRows(Place place, std::string_view reason) {
  throw Error(fmt::format("cannot add the rows of stratum {}: {}", place.stratum, reason));
}

void CheckShape(Place place, const Rows& rows, int32_t groups, std::span<const Measure> measures) {
  if (rows.values.size() != measures.size()) {
    RefuseRows(place,
               fmt::format("they have {} columns of values. Give one for each of the {} measures",
                           rows.values.size(), measures.size()));
  }
  for (size_t i = 0; i < measures.size(); ++i) {
    const size_t size = rows.values[i].size();
    if (size == rows.count || (size == 0 && measures[i] == Measure::kCount)) continue;
    RefuseRows(place, fmt::format("measure {} has {} values. Give one for each of the {} rows", i,
                                  size, rows.count));
  }
  if (!rows.groups.empty() && rows.groups.size() != rows.count) {
    RefuseRows(place, fmt::format("they have {} group numbers. Give one for each of the {} rows",
                                  rows.groups.size(), rows.count));
  }
  const auto is_unknown = [groups](int32_t group) { return group < kNoGroup || group >= groups; };
  int32_t unknown = 0;
  for (const int32_t group : rows.groups) unknown |= is_unknown(group) ? 1 : 0;
  if (unknown == 0) return;
  RefuseRows(place,
             fmt::format("one is in group {}. Number the groups from 0 to {}, or declare more",
                         *std::ranges::find_if(rows.groups, is_unknown), groups - 1));
}

// Takes values one by one, around the first, so that their spread does not cancel.
struct alignas(64) Tally : GroupMoments {
  void Add(double value) {
    if (count++ == 0) [[unlikely]]
      pivot = value;
    const double offset = value - pivot;
    sum += value;
    offsets += offset;
    squares += offset * offset;
    least = least < value ? least : value;
    greatest = greatest > value ? greatest : value;
  }

  Cell ToCell() const {
    const Moments moments{static_cast<double>(count), pivot, {offsets, squares}};
    return {moments.count, sum, moments.Scatter() + kRounding * squares, least, greatest};
  }
};

struct Counter {
  void Add(double /*value*/) { ++count; }
  Cell ToCell() const { return {static_cast<double>(count), static_cast<double>(count)}; }

  uint64_t count = 0;
};

// Adds the rows to cells[group * stride]. Those without a group or a value go to tallies that
// nothing reads, which spares a branch that a filter would make unpredictable.
template <typename Sink, typename GroupAt, typename ValueAt>
void Scatter(size_t rows, size_t groups, GroupAt group_at, ValueAt value_at, Cell* cells,
             size_t stride) {
  const size_t ways = groups <= kFewGroups ? kWays : 1;
  const size_t way_step = ways > 1 ? groups + 1 : 0;
  const size_t run = kRunRows * (1 + groups / 1024);
  std::vector<Sink> sinks;
  for (size_t first = 0; first < rows; first += run) {
    sinks.assign(ways * (groups + 1), {});
    Sink* const all = sinks.data();
    const auto add = [&](size_t row, size_t way) {
      const double value = value_at(row);
      const auto slot = static_cast<uint32_t>(group_at(row) - kNoGroup);
      all[way * way_step + (slot & -static_cast<uint32_t>(!std::isnan(value)))].Add(value);
    };
    const size_t end = std::min(rows, first + run);
    size_t row = first;
    for (; row + kWays <= end; row += kWays) {
      for (size_t way = 0; way < kWays; ++way) add(row + way, way);
    }
    for (; row < end; ++row) add(row, 0);
    for (size_t way = 0; way < ways; ++way) {
      for (size_t group = 0; group < groups; ++group) {
        const Sink& sink = all[way * way_step + group + 1];
        if (sink.count > 0) cells[group * stride].Merge(sink.ToCell());
      }
    }
  }
}

// Of one group. `groups` may be null.
Cell CellOf(std::span<const double> values, const int32_t* groups, int32_t group) {
  const auto counts = [&](size_t row) {
    return (groups == nullptr || groups[row] == group) && !std::isnan(values[row]);
  };
  Cell cell;
  for (size_t row = 0; row < values.size();) {
    if (!counts(row)) {
      ++row;
      continue;
    }
    const size_t end = std::min(values.size(), row + kRunRows);
    const size_t whole = (end - row) / kMomentRows * kMomentRows;
    Tally tally{MomentsOfGroup(&values[row], groups != nullptr ? groups + row : nullptr, group,
                               whole, values[row])};
    for (row += whole; row < end; ++row) {
      if (counts(row)) tally.Add(values[row]);
    }
    cell.Merge(tally.ToCell());
  }
  return cell;
}

// Whether values from the least to the greatest can have these sums. The ends give the most spread.
bool ArePossible(const Sums& sums) {
  if (sums.count == 0) return sums.sum == 0;
  if (!(sums.least <= sums.greatest)) return false;
  const Bounds range{sums.least, sums.greatest};
  const auto count = static_cast<double>(sums.count);
  const double mean = sums.sum / count;
  const double variance = sums.squares / count - mean * mean;
  const double slack = kHostRounding * range.Magnitude() * range.Magnitude();
  // Sums that overflow, or whose squares do, come from strata that no interval rests on.
  if (!std::isfinite(slack * count / kHostRounding)) return true;
  return Widen(range, kHostRounding).Contains(mean) && variance >= -slack &&
         variance <= (range.hi - range.Clamp(mean)) * (range.Clamp(mean) - range.lo) + slack;
}

// Far from 0, the spread is a small difference of large sums. It is taken as large as the rounding
// of their additions, in any order, may have left it, unless the least and greatest allow less.
double MostScatter(const Sums& sums) {
  if (sums.count == 0) return 0;
  const auto count = static_cast<double>(sums.count);
  const double rounding = 2 * (count + 2) * std::numeric_limits<double>::epsilon() * sums.squares;
  const double half_width = sums.greatest / 2 - sums.least / 2;
  return std::min(count * half_width * half_width,
                  std::max(sums.squares - sums.sum * (sums.sum / count), 0.0) + rounding);
}

}  // namespace

void RoundState::Add(Place place, const Rows& rows) {
  CheckShape(place, rows, groups_, measures_);
  const size_t width = measures_.size();
  std::vector<Cell> cells(cell_count());
  const auto scatter = [&]<typename Sink>(const Sink& /*kind*/, size_t measure, auto value_at) {
    const int32_t* groups = rows.groups.data();
    if (rows.groups.empty()) {
      Scatter<Sink>(rows.count, 1, [](size_t) { return 0; }, value_at, &cells[measure], width);
    } else {
      Scatter<Sink>(
          rows.count, groups_, [groups](size_t row) { return groups[row]; }, value_at,
          &cells[measure], width);
    }
  };
  for (size_t measure = 0; measure < width; ++measure) {
    const double* values = rows.values[measure].data();
    const auto value_at = [values](size_t row) { return values[row]; };
    // The sum and the mean of one column have the same cells.
    size_t same = 0;
    while (same < measure &&
           (measures_[same] == Measure::kCount || rows.values[same].data() != values))
      ++same;
    if (rows.values[measure].empty()) {
      scatter(Counter(), measure, [](size_t) { return 1.0; });
    } else if (measures_[measure] == Measure::kCount) {
      scatter(Counter(), measure, value_at);
    } else if (same < measure) {
      for (size_t i = 0; i < cells.size(); i += width) cells[i + measure] = cells[i + same];
    } else if (rows.groups.empty()) {
      cells[measure] = CellOf(rows.values[measure], nullptr, 0);
    } else if (groups_ <= kMaskedGroups) {
      for (int32_t group = 0; group < groups_; ++group)
        cells[group * width + measure] = CellOf(rows.values[measure], rows.groups.data(), group);
    } else {
      scatter(Tally(), measure, value_at);
    }
  }
  AddCells(place, rows.count, std::move(cells));
}

void RoundState::Add(Place place, uint64_t rows, std::span<const Sums> sums) {
  if (sums.size() != cell_count()) {
    RefuseRows(place, fmt::format("they have {} sums. Give {}, one for each measure of each group",
                                  sums.size(), cell_count()));
  }
  std::vector<Cell> cells;
  std::vector<uint64_t> left(measures_.size(), rows);
  for (const Sums& given : sums) {
    const size_t measure = cells.size() % measures_.size();
    if (given.count > left[measure]) {
      RefuseRows(
          place,
          fmt::format("measure {} has more values than the {} rows. Count each row in one group",
                      measure, rows));
    }
    left[measure] -= given.count;
    const auto count = static_cast<double>(given.count);
    if (measures_[measure] == Measure::kCount) {
      cells.push_back({count, count});
      continue;
    }
    if (!ArePossible(given)) {
      RefuseRows(place,
                 fmt::format("no {} numbers from {} to {} have the sum {} and the squares {}. Give "
                             "all five figures of the same values",
                             given.count, given.least, given.greatest, given.sum, given.squares));
    }
    cells.push_back({count, given.sum, MostScatter(given), given.least, given.greatest});
  }
  AddCells(place, rows, std::move(cells));
}

}  // namespace circa::estimator
