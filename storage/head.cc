#include "storage/head.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/bounds.h"
#include "base/random.h"

namespace circa {
namespace {

// A run shorter than this is read whole by any query.
constexpr size_t kFewestRows = kTileRows;
// Each of these divides the rows of the run.
constexpr size_t kHeadDivisor = 100;
constexpr size_t kTailDivisor = 400;
constexpr size_t kRareDivisor = 1000;
// A tail stretches a column if it reaches this far beyond the inner range, in widths of that
// range. The tails of a normal distribution reach about 0.4.
constexpr double kStretch = 0.5;
// Values this close to the inner range are not worth a place in the head.
constexpr double kSlack = 1.0 / 32;
constexpr size_t kPilotRows = 2048;

using Rows = std::vector<uint32_t>;

// What one column would like to move to the head.
struct Claims {
  std::vector<Rows> tails;       // each from the most extreme row inward
  std::vector<Rows> categories;  // the rows of each rare string
};

// Finds the tails of one column of numbers.
class TailFinder {
 public:
  TailFinder(const StagedColumn& column, std::span<const int64_t> keys, bool real)
      : column_(column), keys_(keys), real_(real), values_(column.rows - column.CountNulls()) {}

  std::vector<Rows> Find(KeyRange whole) const {
    const KeyRange pilot = PilotRange();
    if (pilot.empty()) return {};
    if (!Beyond(whole.min, pilot, kStretch) && !Beyond(whole.max, pilot, kStretch)) return {};
    // The upper tail holds complemented keys, so that both sort from the outside in.
    Candidates lower;
    Candidates upper;
    std::array<uint32_t, kTileRows> outside;
    for (size_t first = 0; first < keys_.size(); first += kTileRows) {
      const std::span tile = keys_.subspan(first, std::min(kTileRows, keys_.size() - first));
      for (const uint32_t place :
           std::span(outside).first(FindOutside(tile, pilot, outside.data()))) {
        const size_t row = first + place;
        const int64_t key = tile[place];
        if (column_.IsNull(row)) continue;
        key < pilot.min ? lower.emplace_back(key, row) : upper.emplace_back(~key, row);
      }
    }
    const KeyRange inner{Trim(lower, pilot.min), ~Trim(upper, ~pilot.max)};
    std::vector<Rows> tails;
    for (const auto& [candidates, flip] : {std::pair{&lower, int64_t{0}}, {&upper, ~int64_t{0}}}) {
      if (candidates->empty() || !Beyond(candidates->front().first ^ flip, inner, kStretch))
        continue;
      Rows& tail = tails.emplace_back();
      for (const auto& [key, row] : *candidates) {
        if (Beyond(key ^ flip, inner, kSlack)) tail.push_back(row);
      }
    }
    return tails;
  }

 private:
  using Candidates = std::vector<std::pair<int64_t, uint32_t>>;

  size_t Quota() const { return std::min(column_.rows / kTailDivisor, values_ / 16); }

  // A range that leaves out about four quotas on each side, from a fixed sample of the rows.
  KeyRange PilotRange() const {
    std::vector<int64_t> sample(kPilotRows);
    size_t size = 0;
    for (size_t i = 0; i < kPilotRows; ++i) {
      const size_t row = Below(RandomAt(0, i), keys_.size());
      sample[size] = keys_[row];
      size += column_.IsNull(row) ? 0 : 1;
    }
    sample.resize(size);
    if (sample.empty()) return {};
    const auto rank = static_cast<ptrdiff_t>(sample.size() * 4 * Quota() / values_);
    std::nth_element(sample.begin(), sample.begin() + rank, sample.end());
    const int64_t low = sample[rank];
    std::nth_element(sample.begin(), sample.end() - 1 - rank, sample.end());
    return {low, *(sample.end() - 1 - rank)};
  }

  // Keeps the quota of smallest keys, sorted. Returns the next key, or else `limit`.
  int64_t Trim(Candidates& candidates, int64_t limit) const {
    if (candidates.size() > Quota()) {
      const auto end = candidates.begin() + static_cast<ptrdiff_t>(Quota());
      std::nth_element(candidates.begin(), end, candidates.end());
      limit = end->first;
      candidates.erase(end, candidates.end());
    }
    std::sort(candidates.begin(), candidates.end());
    return limit;
  }

  // Half the distance between two values, so that it cannot overflow.
  double Gap(int64_t low, int64_t high) const {
    if (!real_) return static_cast<double>(Int128{high} - low) / 2;
    const double gap = RealOfKey(high) / 2 - RealOfKey(low) / 2;
    return std::isnan(gap) ? kInfinity : gap;
  }

  // Whether a key lies outside `range` by more than `widths` of it. NaN is infinitely far.
  bool Beyond(int64_t key, KeyRange range, double widths) const {
    if (key >= range.min && key <= range.max) return false;
    const double gap = key < range.min ? Gap(key, range.min) : Gap(range.max, key);
    return gap == kInfinity || gap > widths * Gap(range.min, range.max);
  }

  const StagedColumn& column_;
  std::span<const int64_t> keys_;
  bool real_;
  size_t values_;
};

std::vector<Rows> FindTails(const StagedColumn& column) {
  if (column.wide.empty()) {
    return TailFinder(column, column.keys, IsReal(column.field.type)).Find(column.range);
  }
  Buffer<int64_t> keys(column.rows);
  std::ranges::transform(column.wide, keys.begin(),
                         [](Int128 value) { return KeyOfReal(static_cast<double>(value)); });
  return TailFinder(column, keys, true).Find(ExtendRange({}, keys, column.valid_or_null()));
}

// None, unless all rare strings of the column together would fit a head.
std::vector<Rows> FindRareCategories(const StagedColumn& column) {
  const std::span counts = column.strings.counts();
  std::vector<uint32_t> places(counts.size());  // in the result, counted from 1
  uint32_t categories = 0;
  size_t rare_rows = 0;
  for (size_t id = 1; id < counts.size(); ++id) {
    if (counts[id] > column.rows / kRareDivisor) continue;
    places[id] = ++categories;
    rare_rows += counts[id];
  }
  if (rare_rows == 0 || rare_rows > column.rows / kHeadDivisor) return {};
  std::vector<Rows> result(categories);
  for (uint32_t row = 0; row < column.rows; ++row) {
    if (const uint32_t place = places[column.ids[row]]; place != 0)
      result[place - 1].push_back(row);
  }
  return result;
}

Rows Grant(const std::vector<Claims>& claims, size_t rows) {
  const size_t room = rows / kHeadDivisor;
  Rows head;
  std::vector<bool> taken(rows);
  const auto take = [&](uint32_t row) {
    if (taken[row] || head.size() == room) return;
    taken[row] = true;
    head.push_back(row);
  };
  std::vector<const Rows*> tails;
  std::vector<const Rows*> categories;
  for (const Claims& claim : claims) {
    for (const Rows& tail : claim.tails) tails.push_back(&tail);
    for (const Rows& category : claim.categories) categories.push_back(&category);
  }
  for (size_t rank = 0; rank < rows / kTailDivisor; ++rank) {
    for (const Rows* tail : tails) {
      if (rank < tail->size()) take((*tail)[rank]);
    }
  }
  std::ranges::stable_sort(categories, {}, [](const Rows* category) { return category->size(); });
  for (const Rows* category : categories) {
    const size_t needed =
        std::ranges::count_if(*category, [&](uint32_t row) { return !taken[row]; });
    if (head.size() + needed <= room) std::ranges::for_each(*category, take);
  }
  std::ranges::sort(head);
  return head;
}

}  // namespace

std::vector<uint32_t> ChooseHead(std::span<const StagedColumn> columns) {
  const size_t rows = columns.front().rows;
  if (rows < kFewestRows) return {};
  std::vector<Claims> claims(columns.size());
  tbb::parallel_for(size_t{0}, columns.size(), [&](size_t i) {
    if (IsText(columns[i].field.type)) {
      claims[i].categories = FindRareCategories(columns[i]);
    } else {
      claims[i].tails = FindTails(columns[i]);
    }
  });
  return Grant(claims, rows);
}

}  // namespace circa
