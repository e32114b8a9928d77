// What a number of walks found, by group.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/aggregate/group_index.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/walk/walk_plan.h"

namespace circa {

// Walks are made this many at a time.
inline constexpr size_t kWalkTile = 1024;

// Numbers the distinct values of some keys in the order of their appearance.
class KeyNumbers {
 public:
  size_t size() const { return index_.size(); }
  const std::vector<Vector>& values() const { return values_; }
  // Takes at most a tile of rows.
  void Find(std::vector<Vector> keys, size_t rows, int64_t* numbers);
  void Find(std::span<const ExpressionPtr> keys, const Walks& walks, int64_t* numbers);

 private:
  KeyWriter writer_;
  GroupIndex index_{0};
  std::vector<Vector> values_;
};

// Sums over the walks that have a value, with w the weight and x the value less the pivot.
struct WalkSums {
  // Keeps x small where all values are large.
  static double PivotOf(const WalkPlan::Measure& measure) { return measure.extent.Clamp(0); }

  void operator+=(const WalkSums& other);

  double w = 0;
  double ww = 0;
  double wx = 0;
  double wwx = 0;
  double wwxx = 0;
};

// Without keys, it always has one group.
class WalkTally {
 public:
  explicit WalkTally(const WalkPlan& plan);
  // Makes the walks, on the threads of the calling arena. Their number does not change the result.
  // Throws Error if an expression fails.
  static WalkTally Of(const WalkPlan& plan, uint64_t stream, uint64_t first, uint64_t count);
  static size_t StripesFor(uint64_t count);

  // Returns this one's number for each of the other's groups.
  std::vector<int64_t> Merge(const WalkTally& other);

  uint64_t walks() const { return walks_; }
  size_t groups() const { return plan_->keys().empty() ? 1 : keys_.size(); }
  const std::vector<Vector>& keys() const { return keys_.values(); }
  // By measure.
  std::span<const WalkSums> SumsOf(size_t group) const {
    return std::span(sums_).subspan(group * width_, width_);
  }
  // Estimates how many rows the exact join makes on its way.
  double pairs() const { return walks_ == 0 ? 0 : pairs_ / static_cast<double>(walks_); }

 private:
  void Add(const Walks& walks);

  const WalkPlan* plan_;
  size_t width_;
  uint64_t walks_ = 0;
  double pairs_ = 0;
  KeyNumbers keys_;
  std::vector<WalkSums> sums_;
};

}  // namespace circa
