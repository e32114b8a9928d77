#include "runtime/scan/lookup.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include "base/paced.h"

namespace circa {

Lookup::Lookup(Steps steps, uint64_t last_ordinal) {
  constexpr uint64_t kBucketsPerStep = 16;
  constexpr uint64_t kFewestBuckets = 4096;
  const uint64_t wanted = std::max(kFewestBuckets, steps.starts.size() * kBucketsPerStep);
  while (last_ordinal >> shift_ > wanted) ++shift_;
  PacedReserve(ends_, steps.starts.size());
  PacedAppend(ends_, std::span(steps.starts).subspan(1));
  ends_.push_back(std::numeric_limits<uint64_t>::max());
  PacedGrow(buckets_, (last_ordinal >> shift_) + 1);
  uint32_t step = 0;
  PacedFor(buckets_.size(), [&](size_t bucket) {
    while (bucket << shift_ >= ends_[step]) ++step;
    buckets_[bucket] = step;
  });
  if (shift_ > 0) {
    values_ = std::move(steps.values);
  } else {
    values_ = steps.values.Take(buckets_);
    buckets_ = {};
    ends_ = {};
  }
  const auto is_small = [](int64_t value) { return value == static_cast<uint16_t>(value); };
  if (PhysicalOf(values_.type) == Physical::kInt64 &&
      std::ranges::all_of(values_.integers, Paced(is_small))) {
    PacedAppend(small_values_, values_.integers);
    values_.integers = Buffer<int64_t>();
  }
}

void Lookup::Apply(const int64_t* ordinals, Vector& out) const {
  const size_t rows = out.size;
  std::array<int64_t, kTileRows> found;
  const int64_t* places = ordinals;
  if (shift_ > 0) {
    for (size_t row = 0; row < rows; ++row) {
      const auto ordinal = static_cast<uint64_t>(ordinals[row]);
      uint32_t step = buckets_[ordinal >> shift_];
      step += ordinal >= ends_[step] ? 1 : 0;
      if (ordinal >= ends_[step]) [[unlikely]] {
        step = static_cast<uint32_t>(std::ranges::upper_bound(ends_, ordinal) - ends_.begin());
      }
      found[row] = step;
    }
    places = found.data();
  }
  const auto gather = [&](const auto* __restrict from, auto* __restrict to) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) to[row] = from[places[row]];
  };
  if (small_values_.empty()) {
    VisitPhysical(out.type, [&]<typename T>(T) {
      gather(values_.values<T>().data(), out.values<T>().data());
    });
  } else {
    gather(small_values_.data(), out.integers.data());
  }
  if (!values_.valid.empty()) {
    out.valid.resize(rows);
    gather(values_.valid.data(), out.valid.data());
  }
}

}  // namespace circa
