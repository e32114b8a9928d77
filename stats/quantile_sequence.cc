#include "stats/quantile_sequence.h"

#include <algorithm>
#include <cmath>

#include "base/paced.h"
#include "stats/sort_tagged.h"
#include "stats/total_sequence.h"

namespace circa {

QuantileSequence::QuantileSequence(double fraction, double alpha)
    : fraction_(fraction), log_inverse_alpha_(-std::log(alpha)) {}

void QuantileSequence::Rows::EndRun(double weight) {
  if (!has_open_run()) return;
  if (runs.empty() || runs.back().weight != weight) runs.push_back({0, weight});
  runs.back().end = values.size();
}

void QuantileSequence::Entry::Add(const Entry& other, double times) {
  rows += times * other.rows;
  weight += times * other.weight;
  stake += times * other.stake;
  lower_penalty += times * other.lower_penalty;
  upper_penalty += times * other.upper_penalty;
}

Bounds QuantileSequence::WindowFor(const Rows& rows) const {
  constexpr size_t kFewestRows = 1024;
  constexpr size_t kMostProbes = 1024;
  constexpr double kDeviations = 5;
  const size_t count = rows.values.size();
  if (count < kFewestRows) return {};
  if (effective_rows_ >= kFewestRows) {
    // Both this round and the last may be off.
    const double spread = std::sqrt(fraction_ * (1 - fraction_) /
                                    std::min(effective_rows_, static_cast<double>(count) / 2));
    return Around((kDeviations + 1) * (spread + 2 / effective_rows_) * ranks_.back());
  }
  const size_t wanted = std::min(count / 6, kMostProbes);
  std::vector<Tagged> probes;
  probes.reserve(wanted);
  double weights = 0;
  double squares = 0;
  for (uint32_t run = 0; probes.size() < wanted;) {
    const size_t row = probes.size() * count / wanted;
    while (rows.runs[run].end <= row) ++run;
    probes.push_back({rows.values[row], run});
    weights += rows.runs[run].weight;
    squares += rows.runs[run].weight * rows.runs[run].weight;
  }
  SortTagged(probes);
  const double margin =
      kDeviations * (std::sqrt(squares * fraction_ * (1 - fraction_)) + 2 * squares / weights);
  Bounds window;
  double rank = 0;
  for (const auto [value, run] : probes) {
    rank += rows.runs[run].weight;
    if (rank < fraction_ * weights - margin) window.lo = value;
    if (rank > fraction_ * weights + margin) window.hi = std::min(window.hi, value);
  }
  return window;
}

void QuantileSequence::Add(const Rows& rows, double bet) {
  const Bounds window = WindowFor(rows);
  window_ = Intersect(window_, window);
  std::vector<Entry> of_run;  // for one of its rows
  of_run.reserve(rows.runs.size());
  Entry below{-kInfinity};
  Entry above{kInfinity};
  Buffer<Tagged> inside;
  double weights = 0;
  double squares = 0;
  const double* values = rows.values.data();
  for (const auto& [end, weight] : rows.runs) {
    const double stake = bet * weight;
    const auto penalty = [&, is_drawn = weight > 1](double reach) {
      return is_drawn ? stake * stake * Curvature(stake * reach) : 0;
    };
    const auto run = static_cast<uint32_t>(of_run.size());
    const Entry& one =
        of_run.emplace_back(0, 1, weight, stake, penalty(fraction_), penalty(1 - fraction_));
    const size_t count = rows.values.data() + end - values;
    PacedRuns(count, [&](size_t first, size_t last) {
      const size_t before = inside.size();
      PacedGrow(inside, before + last - first);
      size_t kept = before;
      size_t lower = 0;
      for (const double value : std::span(values + first, last - first)) {
        inside[kept] = {value, run};
        kept += size_t{value >= window.lo} & size_t{value <= window.hi};
        lower += size_t{value < window.lo};
      }
      below.Add(one, static_cast<double>(lower));
      above.Add(one, static_cast<double>(inside.size() - kept - lower));
      inside.resize(kept);
    });
    values += count;
    weights += static_cast<double>(count) * weight;
    squares += static_cast<double>(count) * weight * weight;
  }
  effective_rows_ = squares > 0 ? weights * weights / squares : 0;
  SortTagged(inside);

  Buffer<Entry> merged;
  merged.reserve(entries_.size() + inside.size() + 2);
  const auto append = [&](double value, const Entry& entry) {
    if (!merged.empty() && merged.back().value == value) return merged.back().Add(entry, 1);
    merged.emplace_back(entry).value = value;
  };
  auto earlier = entries_.begin();
  const auto append_earlier = [&](double up_to) {
    for (; earlier != entries_.end() && earlier->value <= up_to; ++earlier) {
      if ((earlier - entries_.begin()) % kPace == kPace - 1) Checkpoint();
      // Rows of earlier rounds are known, and so have a weight of 1 in this one.
      earlier->stake += bet * earlier->rows;
      earlier->weight = earlier->rows;
      append(earlier->value, *earlier);
    }
  };
  if (below.rows > 0) append(below.value, below);
  PacedForEach(inside, [&](const Tagged& row) {
    append_earlier(row.value);
    append(row.value, of_run[row.tag]);
  });
  append_earlier(kInfinity);
  if (above.rows > 0) append(above.value, above);
  entries_ = std::move(merged);
}

void QuantileSequence::Update(const Rows& rows, double bet, double idle_rows) {
  const double q = fraction_;
  Add(rows, bet);
  stake_ += bet;
  idle_stake_ += bet * idle_rows;
  idle_rows_ = stake_ > 0 ? idle_stake_ / stake_ : idle_rows;

  ranks_.clear();
  PacedReserve(ranks_, entries_.size());
  double rank = 0;
  PacedForEach(entries_, [&](const Entry& entry) {
    ranks_.push_back(rank += stake_ > 0 ? entry.stake / stake_ : entry.weight);
  });
  if (bet == 0) return;

  // Both limits on the total, times the stake, as t passes each value in turn.
  double lower = -log_inverse_alpha_ - q * idle_stake_;
  double upper = log_inverse_alpha_ + (1 - q) * idle_stake_;
  PacedForEach(entries_, [&](const Entry& entry) {
    lower -= q * (entry.stake + q * entry.lower_penalty);
    upper -= q * (entry.stake - q * entry.upper_penalty);
  });
  // The true total is at least −1 at the quantile, and at most 1 just below it. The other half
  // covers rounding.
  const double slack = 1.5 * stake_;
  Bounds found;
  bool has_lower = upper >= -slack;
  PacedForEach(entries_, [&](const Entry& entry) {
    if (lower <= slack) found.hi = entry.value;
    lower += entry.stake - (1 - 2 * q) * entry.lower_penalty;
    upper += entry.stake + (1 - 2 * q) * entry.upper_penalty;
    if (!has_lower) found.lo = entry.value;
    has_lower = has_lower || upper >= -slack;
  });
  if (lower <= slack) found.hi = kInfinity;
  // Below the window the totals are overstated, and above it understated.
  found = {std::min(found.lo, window_.hi), std::max(found.hi, window_.lo)};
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
