#include "stats/quantile_sequence.h"

#include <algorithm>
#include <cmath>

#include "stats/total_sequence.h"

namespace circa {

QuantileSequence::QuantileSequence(double fraction, double alpha)
    : fraction_(fraction), log_inverse_alpha_(-std::log(alpha)) {}

void QuantileSequence::Update(std::span<const Row> rows, double bet) {
  const double q = fraction_;
  // Rows of earlier rounds are known, and so have a weight of 1 in this one.
  for (Entry& entry : entries_) {
    entry.stake += bet;
    entry.weight = 1;
  }
  const auto earlier = std::ssize(entries_);
  entries_.reserve(entries_.size() + rows.size());
  for (const auto [value, weight] : rows) {
    const double stake = bet * weight;
    const double exposure = weight > 1 ? stake * stake : 0;
    entries_.push_back({value, weight, stake, exposure > 0 ? exposure * Curvature(stake * q) : 0,
                        exposure > 0 ? exposure * Curvature(stake * (1 - q)) : 0});
  }
  stake_ += bet;
  std::ranges::inplace_merge(entries_, entries_.begin() + earlier, {}, &Entry::value);
  ranks_.clear();
  double rank = 0;
  for (const Entry& entry : entries_)
    ranks_.push_back(rank += stake_ > 0 ? entry.stake / stake_ : entry.weight);
  if (bet == 0) return;

  // Both limits on the total, times the stake, as t passes each value in turn.
  double lower = -log_inverse_alpha_;
  double upper = log_inverse_alpha_;
  for (const Entry& entry : entries_) {
    lower -= q * (entry.stake + q * entry.lower_penalty);
    upper -= q * (entry.stake - q * entry.upper_penalty);
  }
  // The true total is at least −1 at the quantile, and at most 1 just below it. The other half
  // covers rounding.
  const double slack = 1.5 * stake_;
  Bounds found;
  bool has_lower = upper >= -slack;
  for (const Entry& entry : entries_) {
    if (lower <= slack) found.hi = entry.value;
    lower += entry.stake - (1 - 2 * q) * entry.lower_penalty;
    upper += entry.stake + (1 - 2 * q) * entry.upper_penalty;
    if (!has_lower) found.lo = entry.value;
    has_lower = has_lower || upper >= -slack;
  }
  if (lower <= slack) found.hi = kInfinity;
  const Bounds both = Intersect(bounds_, found);
  bounds_ = both.empty() ? found : both;
}

Bounds QuantileSequence::Around(double ranks) const {
  if (entries_.empty()) return {};
  const double middle = fraction_ * ranks_.back();
  const auto value_at = [&](double rank) {
    const size_t place = std::ranges::lower_bound(ranks_, rank) - ranks_.begin();
    return bounds_.Clamp(entries_[std::min(place, entries_.size() - 1)].value);
  };
  return {middle - ranks < 0 ? bounds_.lo : value_at(middle - ranks),
          middle + ranks > ranks_.back() ? bounds_.hi : value_at(middle + ranks)};
}

}  // namespace circa
