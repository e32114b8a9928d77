#include "runtime/walk/walk_tally.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "base/parallel.h"

namespace circa {

void KeyNumbers::Find(std::vector<Vector> keys, size_t rows, int64_t* numbers) {
  std::vector<const Vector*> columns;
  for (Vector& key : keys) {
    // Equal floats have to have equal bytes.
    for (double& real : key.reals) real = std::isnan(real) ? std::nan("") : real + 0.0;
    columns.push_back(&key);
  }
  const size_t known = size();
  index_.Find(writer_.Write(columns, rows), rows, numbers);
  if (size() == known) return;
  std::vector<uint32_t> firsts;
  for (uint32_t row = 0; row < rows; ++row) {
    if (std::cmp_equal(numbers[row], known + firsts.size())) firsts.push_back(row);
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (known == 0) values_.emplace_back(keys[i].type, 0);
    values_[i].Append(keys[i].Take(firsts));
  }
}

void KeyNumbers::Find(std::span<const ExpressionPtr> keys, const Walks& walks, int64_t* numbers) {
  std::vector<Vector> values;
  for (const ExpressionPtr& key : keys) values.push_back(walks.ValuesOf(*key));
  Find(std::move(values), walks.size(), numbers);
}

void WalkSums::operator+=(const WalkSums& other) {
  w += other.w;
  ww += other.ww;
  wx += other.wx;
  wwx += other.wwx;
  wwxx += other.wwxx;
}

WalkTally::WalkTally(const WalkPlan& plan)
    : plan_(&plan), width_(plan.measures().size()), sums_(groups() * width_) {}

size_t WalkTally::StripesFor(uint64_t count) {
  return std::clamp<uint64_t>(count / (4 * kWalkTile), 1, 32);
}

WalkTally WalkTally::Of(const WalkPlan& plan, uint64_t stream, uint64_t first, uint64_t count) {
  const size_t stripes = StripesFor(count);
  std::vector<WalkTally> tallies;
  while (tallies.size() < stripes) tallies.emplace_back(plan);
  ForParts(count, stripes, [&](size_t stripe, size_t begin, size_t end) {
    WalkTally& tally = tallies[stripe];
    for (size_t next = begin; next < end; next += kWalkTile) {
      Checkpoint();
      const size_t some = std::min<size_t>(kWalkTile, end - next);
      tally.Add(plan.Walk(stream, first + next, some, tally.pairs_));
      tally.walks_ += some;
    }
  });
  for (size_t i = 1; i < stripes; ++i) tallies[0].Merge(tallies[i]);
  return std::move(tallies[0]);
}

void WalkTally::Add(const Walks& walks) {
  if (walks.size() == 0) return;
  std::array<int64_t, kWalkTile> numbers{};
  if (!plan_->keys().empty()) keys_.Find(plan_->keys(), walks, numbers.data());
  sums_.resize(groups() * width_);
  for (size_t i = 0; i < width_; ++i) {
    const WalkPlan::Measure& measure = plan_->measures()[i];
    const Vector values = measure.value ? walks.ValuesOf(*measure.value) : Vector();
    std::array<double, kWalkTile> x{};
    VisitPhysical(values.type, [&]<typename T>(T) {
      if constexpr (!std::is_same_v<T, std::string_view>) {
        const double unit = 1 / UnitsPerOne(values.type);
        const double pivot = WalkSums::PivotOf(measure);
        for (size_t row = 0; measure.extent.Magnitude() > 0 && row < values.size; ++row)
          x[row] = static_cast<double>(values.values<T>()[row]) * unit - pivot;
      }
    });
    const auto term = [&](size_t row) {
      const double w = walks.weights[row];
      const double wx = w * x[row];
      return values.IsNull(row) ? WalkSums{} : WalkSums{w, w * w, wx, w * wx, wx * wx};
    };
    if (groups() > 1) {
      for (size_t row = 0; row < walks.size(); ++row) sums_[numbers[row] * width_ + i] += term(row);
      continue;
    }
    WalkSums all;
    for (size_t row = 0; row < walks.size(); ++row) all += term(row);
    sums_[i] += all;
  }
}

std::vector<int64_t> WalkTally::Merge(const WalkTally& other) {
  walks_ += other.walks_;
  pairs_ += other.pairs_;
  std::vector<int64_t> numbers(other.groups());
  for (size_t first = 0; first < other.keys_.size(); first += kWalkTile) {
    Checkpoint();
    std::vector<uint32_t> rows(std::min(kWalkTile, numbers.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    std::vector<Vector> keys;
    for (const Vector& key : other.keys()) keys.push_back(key.Take(rows));
    keys_.Find(std::move(keys), rows.size(), &numbers[first]);
  }
  sums_.resize(groups() * width_);
  for (size_t group = 0; group < numbers.size(); ++group) {
    for (size_t i = 0; i < width_; ++i)
      sums_[numbers[group] * width_ + i] += other.SumsOf(group)[i];
  }
  return numbers;
}

}  // namespace circa
