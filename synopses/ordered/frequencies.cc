#include "synopses/ordered/frequencies.h"

#include <bit>
#include <utility>

namespace circa::synopses {
namespace {

constexpr uint64_t kMostPositions = 65536;

}  // namespace

Frequencies::Frequencies(KeyRange range) : range_(range) {
  while (Distance(first(), range_.max >> shift_) >= kMostPositions ||
         first() <= -kFarthestPosition || range_.max >> shift_ >= kFarthestPosition - 1) {
    ++shift_;
  }
}

size_t Frequencies::bytes() const {
  return counts_.capacity() * sizeof(uint64_t) + restored_.steps.capacity() * sizeof(Step);
}

void Frequencies::Cover(KeyRange keys) {
  Frequencies wider(Hull(range_, keys));
  const size_t slots = std::bit_ceil<size_t>(wider.end() - wider.first());
  if (wider.shift_ == shift_ && slots <= counts_.size()) {
    range_ = wider.range_;
    return;
  }
  wider.counts_.resize(slots);
  wider.Gather(*this);
  *this = std::move(wider);
}

void Frequencies::Gather(const Frequencies& finer) {
  const int halvings = shift_ - finer.shift_;
  for (int64_t at = finer.first(); !finer.counts_.empty() && at < finer.end(); ++at) {
    counts_[SlotOf(at >> halvings)] += finer.counts_[finer.SlotOf(at)];
  }
  if (finer.restored_.steps.empty()) return;
  Steps added = finer.restored_;
  for (int i = 0; i < halvings; ++i) added = SumPairs(added);
  restored_ = Combine(restored_, added);
}

void Frequencies::Add(std::span<const int64_t> keys) {
  Cover(ExtendRange({}, keys, nullptr));
  for (const int64_t key : keys) ++counts_[SlotOf(key >> shift_)];
}

void Frequencies::Merge(const Frequencies& other) {
  if (other.range_.empty()) return;
  Cover(other.range_);
  Gather(other);
}

Steps Frequencies::Function() const {
  Steps exact{{{first()}}};
  for (int64_t at = first(); at < end(); ++at) {
    exact.Extend(1, counts_.empty() ? 0 : static_cast<double>(counts_[SlotOf(at)]));
  }
  return Combine(exact, restored_);
}

}  // namespace circa::synopses
