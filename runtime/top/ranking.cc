#include "runtime/top/ranking.h"

#include <algorithm>
#include <numeric>

#include "base/paced.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/scan/tabulate.h"

namespace circa::top {

std::vector<uint32_t> GroupNumbers::Of(std::span<const Vector* const> keys, size_t rows) {
  auto numbers = PacedZeros<uint32_t>(rows);
  if (keys.empty()) return numbers;
  // A group's rows mostly come together, so only the first of each run is looked up.
  std::vector<uint32_t> heads;
  std::vector<Vector> taken(keys.size());
  std::vector<const Vector*> columns;
  columns.reserve(keys.size());
  for (const Vector& column : taken) columns.push_back(&column);
  std::vector<int64_t> slots(kTileRows);
  KeyWriter writer;
  for (size_t begin = 0; begin < rows; begin += kTileRows) {
    const size_t end = std::min(rows, begin + kTileRows);
    Spend(end - begin);
    heads.clear();
    for (size_t row = begin; row < end; ++row) {
      const auto repeats = [&](const Vector* key) { return SameRow(*key, row - 1, row); };
      if (row == begin || !std::ranges::all_of(keys, repeats))
        heads.push_back(static_cast<uint32_t>(row));
      numbers[row] = static_cast<uint32_t>(heads.size() - 1);
    }
    for (size_t i = 0; i < keys.size(); ++i) taken[i] = keys[i]->Take(heads);
    index_.Find(writer.Write(columns, heads.size()), heads.size(), slots.data());
    for (size_t row = begin; row < end; ++row)
      numbers[row] = static_cast<uint32_t>(slots[numbers[row]]);
  }
  return numbers;
}

Ranking::Ranking(std::span<const uint32_t> groups, size_t group_count, const Vector& values,
                 std::span<const int64_t> counts, size_t top)
    : top_(top), starts_(PacedZeros<uint32_t>(group_count + 1)) {
  PacedForEach(groups, [&](uint32_t group) {
    if (group < group_count) ++starts_[group + 1];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  PacedGrow(rows_, starts_.back());
  std::vector<uint32_t> next = starts_;
  PacedFor(groups.size(), [&](size_t row) {
    if (groups[row] < group_count) rows_[next[groups[row]]++] = static_cast<uint32_t>(row);
  });
  VisitPhysical(values.type, [&]<typename T>(T) {
    const Buffer<T>& own = values.values<T>();
    const auto leads = Paced([&](uint32_t a, uint32_t b) {
      return counts[a] != counts[b] ? counts[a] > counts[b] : SqlLess(own[a], own[b]);
    });
    PacedFor(group_count, [&](size_t group) {
      uint32_t* first = rows_.data() + starts_[group];
      std::partial_sort(first, first + Leaders(group).size(), first + RowsOf(group).size(), leads);
    });
  });
}

std::span<const uint32_t> Ranking::RowsOf(size_t group) const {
  return std::span(rows_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
}

std::span<const uint32_t> Ranking::Leaders(size_t group) const {
  return RowsOf(group).first(std::min(top_, RowsOf(group).size()));
}

bool Ranking::IsProven(std::span<const Bounds> counts) const {
  for (size_t group = 0; group + 1 < starts_.size(); ++group) {
    const std::span<const uint32_t> rows = RowsOf(group);
    Spend(rows.size());
    if (rows.size() <= top_) continue;
    double least = kInfinity;
    for (const uint32_t row : Leaders(group)) least = std::min(least, counts[row].lo);
    const auto trails = [&](uint32_t row) { return counts[row].hi < least; };
    const auto is_exact = [&](uint32_t row) { return counts[row].lo == counts[row].hi; };
    if (!std::ranges::all_of(rows.subspan(top_), trails) && !std::ranges::all_of(rows, is_exact))
      return false;
  }
  return true;
}

bool Ranking::IsPrecise(std::span<const Bounds> counts, const ErrorBudget& error) const {
  const Tolerance tolerance = ToleranceFor(error, 0);
  const auto is_precise = Paced([&](uint32_t row) {
    return circa::IsPrecise({counts[row], false}, {TypeId::kBigInt}, tolerance);
  });
  for (size_t group = 0; group + 1 < starts_.size(); ++group) {
    if (!std::ranges::all_of(Leaders(group), is_precise)) return false;
  }
  return true;
}

}  // namespace circa::top
