#include "runtime/stored/bin_layout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/interrupt.h"
#include "stats/total_sequence.h"
#include "storage/stored_sample.h"

namespace circa {
namespace {

constexpr auto kFewestKept = static_cast<double>(LayerMaker::kFewestRows);

// The greatest value from `low` to `high` that fits, or else `low`. Smaller values fit too.
template <typename Fits>
double GreatestFitting(double low, double high, const Fits& fits) {
  if (fits(high)) return high;
  while (high > low * 1.0001) {
    Checkpoint();
    const double middle = std::sqrt(low * high);
    (fits(middle) ? low : high) = middle;
  }
  return low;
}

// A bin in the making.
struct Slice {
  void Add(const Slice& other) {
    count.Add(other.count);
    classes.insert(classes.end(), other.classes.begin(), other.classes.end());
  }
  double KeptAt(double rate) const {
    const double wanted = std::max(rate * weight * count.rows, kFewestKept);
    return wanted >= count.rows ? count.rows : std::floor(wanted / kBlockRows) * kBlockRows;
  }

  RowCount count;
  std::vector<uint32_t> classes;
  double weight = 1;  // its share of kept rows follows this
};

// One stratum, or several that are merged.
struct Unit {
  double KeptAt(double rate) const {
    double kept = 0;
    for (const Slice& slice : slices) kept += slice.KeptAt(rate);
    return kept;
  }
  void Absorb(const Unit& other) {
    classes.insert(classes.end(), other.classes.begin(), other.classes.end());
    rows += other.rows;
    allowed += other.allowed;
    smallest = std::min(smallest, other.smallest);
    largest = std::max(largest, other.largest);
  }
  bool is_whole() const { return allowed >= rows; }
  bool is_viable() const { return is_whole() || allowed >= kFewestKept; }

  std::vector<uint32_t> classes;
  double rows = 0;
  double allowed = 0;
  // Of its strata.
  double smallest = kInfinity;
  double largest = 0;
  std::vector<Slice> slices;
};

constexpr double kLowestRate = 1e-30;
constexpr double kHighestRate = 1e30;

// Every stratum is allowed all of its rows, up to a common cap.
std::vector<Unit> CappedStrata(std::span<const RowClass> classes, double most_rows) {
  std::vector<uint32_t> order(classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return classes[i].stratum; });
  std::vector<Unit> strata;
  for (const uint32_t i : order) {
    if (strata.empty() || classes[strata.back().classes[0]].stratum != classes[i].stratum)
      strata.emplace_back();
    strata.back().classes.push_back(i);
    strata.back().rows += classes[i].count.rows;
  }
  std::vector<double> sizes(strata.size());
  std::ranges::transform(strata, sizes.begin(), &Unit::rows);
  std::ranges::sort(sizes);
  double cap = kInfinity;
  for (size_t i = 0; i < sizes.size() && cap == kInfinity; most_rows -= sizes[i++]) {
    const double even = most_rows / static_cast<double>(sizes.size() - i);
    if (even < sizes[i]) cap = even;
  }
  for (Unit& stratum : strata) {
    stratum.allowed = std::min(stratum.rows, cap);
    stratum.smallest = stratum.largest = stratum.rows;
  }
  return strata;
}

// A bin has one rate for all its rows, so only strata of about the same rate are merged: neighbours
// by key, for as long as there would be too many bins or too few rows in one.
std::vector<Unit> Merged(std::vector<Unit> strata) {
  const auto band = [](const Unit& unit) {
    return unit.is_whole() ? -1 : std::ilogb(unit.largest);
  };
  std::ranges::stable_sort(strata, {}, band);
  double aim = 0;
  if (strata.size() > kMostSeparateStrata) {
    for (const Unit& stratum : strata) aim += stratum.allowed / kMostSeparateStrata;
  }
  std::vector<Unit> units;
  for (Unit& stratum : strata) {
    const bool starts =
        units.empty() || (units.back().is_viable() &&
                          (units.back().allowed >= aim || band(units.back()) != band(stratum)));
    starts ? void(units.push_back(std::move(stratum))) : units.back().Absorb(stratum);
  }
  for (; units.size() > 1 && !units.back().is_viable(); units.pop_back())
    units[units.size() - 2].Absorb(units.back());
  return units;
}

double WidthOf(const RowCount& count) {
  const Bounds added = Hull(count.range, Bounds::Point(0));
  return added.hi - added.lo;
}

// Sets a unit's large values apart, so that the rest has a narrow range.
void CutIntoSlices(Unit& unit, std::span<const RowClass> classes, bool is_biased) {
  // A smaller unit that is whole is soon read.
  constexpr double kWorthCutting = 1 << 15;
  constexpr double kHeadWeight = 128;
  constexpr double kOrdinary = 8;  // times the mean magnitude
  constexpr double kSpan = 16;     // of the magnitudes in a further slice
  std::map<int, Slice> grades;
  for (const uint32_t i : unit.classes) grades[classes[i].grade].Add({classes[i].count, {i}});
  double limit = 0;
  for (const auto& [grade, slice] : grades) {
    const RowCount& count = slice.count;
    if (std::isfinite(count.squares))
      limit += kOrdinary * std::sqrt(count.squares * count.rows) / unit.rows;
  }
  std::vector<Slice>& slices = unit.slices;
  for (const auto& [grade, slice] : grades) {
    const double magnitude = Hull(slice.count.range, Bounds::Point(0)).Magnitude();
    const bool is_beyond = !is_biased || magnitude > limit;
    if (slices.empty() || is_beyond) slices.emplace_back();
    if (is_beyond) limit = magnitude * kSpan / 3;
    slices.back().Add(slice);
  }
  const auto join = [&](size_t lower) {
    slices[lower].Add(slices[lower + 1]);
    slices.erase(slices.begin() + static_cast<ptrdiff_t>(lower) + 1);
  };
  while (slices.size() > 2 && slices.back().count.rows + slices.end()[-2].count.rows <= kFewestKept)
    join(slices.size() - 2);
  while (slices.size() > 1 &&
         (unit.KeptAt(0) > unit.allowed || (unit.is_whole() && unit.rows < kWorthCutting)))
    join(0);
  const double first = WidthOf(slices[0].count);
  for (Slice& slice : std::span(slices).subspan(1)) {
    constexpr double kHeaviest = 1e9;
    slice.weight = is_biased ? std::min(kHeaviest, WidthOf(slice.count) / first) : kHeadWeight;
  }
}

// One row of the measure that stands in where there is no bias, whose mean is 1.
constexpr Spread kPlainRow{.variance = 1, .reach = 10};
// A query bets on a part of the rows only, and aims below its error.
constexpr double kUsableShare = 0.6;

// Half of the default 5% is the sample's, and an average has four limits in each stratum.
TotalSequence SequenceFor(double strata) { return TotalSequence(0.05 / 8 / strata); }

// Of the sum of the smallest stratum, with all kept rows read.
double ErrorAt(const Unit& unit, double rate, bool is_biased, const TotalSequence& sequence) {
  Spread spread;
  double total = 0;
  for (const Slice& slice : unit.slices) {
    const RowCount& count = slice.count;
    const double mean = is_biased ? count.sum / count.rows : 1;
    total += mean * count.rows;
    if (slice.KeptAt(rate) == count.rows) continue;
    const Bounds range = Hull(count.range, Bounds::Point(0));
    const Spread row = is_biased ? Spread{std::max(count.squares / count.rows - mean * mean, 0.0),
                                          std::max(range.hi - mean, mean - range.lo)}
                                 : kPlainRow;
    const double weight = count.rows / (kUsableShare * slice.KeptAt(rate));
    spread = {spread.variance + count.rows * weight * row.variance,
              std::max(spread.reach, weight * row.reach)};
  }
  if (spread.reach == 0 && spread.variance == 0) return 0;
  const double share = unit.smallest / unit.rows;
  const double error =
      sequence.PredictHalfWidth({spread.variance * share, spread.reach}) / std::abs(total * share);
  return std::isnan(error) ? kInfinity : error;
}

}  // namespace

double RowsForError(double error, double strata) {
  const TotalSequence sequence = SequenceFor(strata);
  return GreatestFitting(1, kHighestRate,
                         [&](double rows) {
                           return sequence.PredictHalfWidth(
                                      {kPlainRow.variance / rows, kPlainRow.reach / rows}) > error;
                         }) /
         kUsableShare;
}

BinLayout::BinLayout(std::span<const RowClass> classes, bool is_biased, double most_rows,
                     double error)
    : bin_of_class(classes.size()) {
  std::vector<Unit> units = CappedStrata(classes, most_rows);
  strata = units.size();
  units = Merged(std::move(units));
  const TotalSequence sequence = SequenceFor(static_cast<double>(strata));
  std::vector<double> enough(units.size(), kHighestRate);
  for (size_t i = 0; i < units.size(); ++i) {
    CutIntoSlices(units[i], classes, is_biased);
    if (error == 0) continue;
    enough[i] = 1.001 * GreatestFitting(kLowestRate, kHighestRate, [&](double rate) {
                  return ErrorAt(units[i], rate, is_biased, sequence) > error;
                });
  }
  // What some units do not need, or cannot use as whole blocks, raises the cap for the others.
  const auto rate_of = [&](size_t i, double growth) {
    return GreatestFitting(kLowestRate, enough[i], [&](double rate) {
      return units[i].KeptAt(rate) <= units[i].allowed * growth;
    });
  };
  const double growth = GreatestFitting(1, kHighestRate, [&](double tried) {
    double kept = 0;
    for (size_t i = 0; i < units.size(); ++i) kept += units[i].KeptAt(rate_of(i, tried));
    return kept <= most_rows;
  });

  Bounds per_stratum = Bounds::Empty();
  for (size_t i = 0; i < units.size(); ++i) {
    const Unit& unit = units[i];
    const double rate = rate_of(i, growth);
    for (const Slice& slice : unit.slices) {
      for (const uint32_t place : slice.classes) bin_of_class[place] = bins.size();
      bins.push_back({slice.count, slice.KeptAt(rate)});
    }
    expected_error = std::max(expected_error, ErrorAt(unit, rate, is_biased, sequence));
    const double share = unit.KeptAt(rate) / unit.rows;
    per_stratum =
        Hull(per_stratum, {share < 1 ? unit.smallest * share : kInfinity, unit.largest * share});
  }
  balance = std::min(per_stratum.lo / per_stratum.hi, 1.0);
}

}  // namespace circa
