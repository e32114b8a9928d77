#include "runtime/sample/total_tracker.h"

#include <algorithm>
#include <cmath>

#include "stats/squares_around.h"

namespace circa {
namespace {

double SquaresAround(const Observation& seen, double guess) {
  return circa::SquaresAround(guess, seen.sample->rows, seen.hits, seen.mean, seen.scatter);
}

// What a range adds to a predicted width, which bears on no limit. The prediction takes the
// curvature to be 1 / 2(1 − u) at both limits. It is less, and least at the nearer end's.
double LikelyReach(Bounds range, double guess) {
  const double below = guess - range.lo;
  const double above = range.hi - guess;
  return 0.6 * std::max(below, above) + 0.1 * std::min(below, above);
}

void AddScaled(Spread& sum, Spread part, double weight) {
  sum = {sum.variance + part.variance * weight, std::max(sum.reach, part.reach * weight)};
}

}  // namespace

TotalTracker::Tier& TotalTracker::TierOf(const Observation& seen) {
  const size_t number = seen.sample->shape->tier;
  const auto tier = std::ranges::lower_bound(tiers_, number, {}, &Tier::number);
  return tier != tiers_.end() && tier->number == number ? *tier : *tiers_.insert(tier, {number});
}

void TotalTracker::Summarise(std::span<const Observation> observations) {
  for (Tier& tier : tiers_) tier = {tier.number, tier.guess, tier.spread};
  for (const Observation& seen : observations) {
    if (seen.sample->rows == 0) continue;
    Tier& tier = TierOf(seen);
    tier.unread += seen.sample->unread;
    tier.drawn += seen.sample->rows;
    tier.mean += seen.sample->unread * seen.hits * seen.mean / seen.sample->rows;
  }
  for (Tier& tier : tiers_) tier.mean /= std::max(tier.unread, 1.0);
  for (const Observation& seen : observations) {
    Tier& tier = TierOf(seen);
    if (seen.sample->rows > 0) tier.mean_square += SquaresAround(seen, tier.mean) / tier.drawn;
  }
}

std::pair<double, double> TotalTracker::Outlook(const Observation& seen) {
  const Tier* like = &TierOf(seen);
  if (seen.sample->rows > 0) {
    const double guess = seen.range.Clamp(like->mean);
    return {guess, SquaresAround(seen, guess) / seen.sample->rows};
  }
  if (like->drawn == 0) like = &*std::ranges::max_element(tiers_, {}, &Tier::unread);
  if (like->drawn > 0) return {seen.range.Clamp(like->mean), like->mean_square};
  const double half = (seen.range.hi - seen.range.lo) / 2;
  return {seen.range.finite() ? seen.range.lo + half : seen.range.Clamp(0), half * half};
}

void TotalTracker::Bet(const SampleReader& reader, double known,
                       std::span<const Observation> observations, double horizon) {
  thread_local std::vector<Draw> draws;
  draws.clear();
  for (const Observation& seen : observations) {
    const double guess =
        seen.sample->rows == 0 ? Outlook(seen).first : seen.range.Clamp(TierOf(seen).guess);
    draws.push_back({seen.sample->unread, seen.sample->rows, seen.range, guess,
                     seen.hits * seen.mean, SquaresAround(seen, guess), seen.sample->skew});
    if (seen.sample->skew > 0)
      draws.back().magnitudes =
          std::sqrt(seen.hits * (seen.scatter + seen.hits * seen.mean * seen.mean));
  }
  Spread now;
  Spread at_horizon;
  for (const Tier& tier : tiers_) {
    if (tier.drawn == 0) continue;
    const double weight = tier.unread / tier.drawn;
    AddScaled(now, tier.spread, weight);
    AddScaled(
        at_horizon, tier.spread,
        std::min(weight, std::max(reader.WeightAt(tier.number, horizon), 1 / (1 + 8 * horizon))));
  }
  last_bet_ = sequence_.Update(
      known, draws, is_started_ ? sequence_.PredictHalfWidth(at_horizon) : 0, now.variance);
  is_started_ = true;
}

void TotalTracker::Update(const SampleReader& reader, double known,
                          std::span<const Observation> observations, double horizon,
                          double most_hits) {
  is_finite_ = std::isfinite(known);
  if (!is_finite_) return;
  Summarise(observations);
  Bet(reader, known, observations, horizon);
  for (Tier& tier : tiers_) tier.spread = {};
  Bounds rest = Bounds::Point(0);
  Bounds values = Bounds::Point(0);
  for (const Observation& seen : observations) {
    Tier& tier = TierOf(seen);
    const double left = seen.sample->unread - seen.sample->rows;
    const auto [guess, mean_square] = Outlook(seen);
    tier.guess = tier.drawn > 0 ? tier.mean : guess;
    if (sequence_.inequality() == Inequality::kHoeffding) {
      tier.spread.variance += left * std::pow((seen.range.hi - seen.range.lo) / 2, 2);
    } else {
      tier.spread.variance += left * mean_square;
      tier.spread.reach = std::max(tier.spread.reach, LikelyReach(seen.range, guess));
    }
    rest = {rest.lo + left * seen.range.lo, rest.hi + left * seen.range.hi};
    values = Hull(values, seen.range);
  }
  sure_ = {known + rest.lo, known + rest.hi};
  sequence_.Confine(sure_);
  if (most_hits < kInfinity && values.finite())
    sequence_.Confine({known + most_hits * values.lo, known + most_hits * values.hi});
}

Bounds TotalTracker::BoundsAt(const SampleReader& reader, double level) const {
  if (!is_finite_) return {};
  if (level == 0) return sequence_.bounds();
  Spread spread;
  for (const Tier& tier : tiers_) {
    const double weight = reader.WeightAt(tier.number, level);
    if (weight > 0) AddScaled(spread, tier.spread, weight);
  }
  const double half_width =
      spread.reach == 0 && spread.variance == 0 ? 0 : sequence_.PredictHalfWidth(spread);
  return Intersect(sequence_.bounds(), {estimate() - half_width, estimate() + half_width});
}

}  // namespace circa
