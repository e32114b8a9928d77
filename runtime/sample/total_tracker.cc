#include "runtime/sample/total_tracker.h"

#include <algorithm>
#include <cmath>

namespace circa {
namespace {

double SquaresAround(const Observation& seen, double guess) {
  const double offset = seen.mean - guess;
  return seen.scatter + seen.hits * offset * offset +
         (seen.sample->rows - seen.hits) * guess * guess;
}

void AddScaled(Spread& sum, Spread part, double weight) {
  sum = {sum.variance + part.variance * weight, std::max(sum.reach, part.reach * weight)};
}

}  // namespace

void TotalTracker::Bet(const SamplePlan& plan, const SampleReader& reader, double known,
                       std::span<const Observation> observations, double horizon) {
  thread_local std::vector<Draw> draws;
  draws.clear();
  for (Tier& tier : tiers_) tier.unread = tier.drawn = 0;
  for (const Observation& seen : observations) {
    Tier& tier = tiers_[plan.strata[seen.sample->stratum].tier];
    const double guess = seen.range.Clamp(tier.guess);
    draws.push_back({seen.sample->unread, seen.sample->rows, seen.range, guess,
                     seen.hits * seen.mean, SquaresAround(seen, guess)});
    tier.unread += seen.sample->unread;
    tier.drawn += seen.sample->rows;
  }
  Spread now;
  Spread at_horizon;
  for (size_t i = 0; i < tiers_.size(); ++i) {
    if (tiers_[i].drawn == 0) continue;
    const double weight = tiers_[i].unread / tiers_[i].drawn;
    AddScaled(now, tiers_[i].spread, weight);
    AddScaled(at_horizon, tiers_[i].spread, std::min(weight, 1 / reader.RateOf(i, horizon)));
  }
  last_bet_ = sequence_.Update(
      known, draws, is_started_ ? sequence_.PredictHalfWidth(at_horizon) : 0, now.variance);
  is_started_ = true;
}

void TotalTracker::Update(const SamplePlan& plan, const SampleReader& reader, double known,
                          std::span<const Observation> observations, double horizon) {
  is_finite_ = std::isfinite(known);
  if (!is_finite_) return;
  Bet(plan, reader, known, observations, horizon);
  const auto tier_of = [&](const Observation& seen) -> Tier& {
    return tiers_[plan.strata[seen.sample->stratum].tier];
  };
  for (Tier& tier : tiers_) tier = {.unread = tier.unread};
  for (const Observation& seen : observations) {
    Tier& tier = tier_of(seen);
    tier.guess += seen.sample->unread * seen.hits * seen.mean / (seen.sample->rows * tier.unread);
  }
  Bounds rest = Bounds::Point(0);
  for (const Observation& seen : observations) {
    Tier& tier = tier_of(seen);
    const double left = seen.sample->unread - seen.sample->rows;
    const double guess = seen.range.Clamp(tier.guess);
    tier.spread.variance += left * SquaresAround(seen, guess) / seen.sample->rows;
    tier.spread.reach = std::max({tier.spread.reach, guess - seen.range.lo, seen.range.hi - guess});
    rest = {rest.lo + left * seen.range.lo, rest.hi + left * seen.range.hi};
  }
  sequence_.Confine({known + rest.lo, known + rest.hi});
}

Bounds TotalTracker::BoundsAt(const SampleReader& reader, double level) const {
  if (!is_finite_) return {};
  if (level == 0) return sequence_.bounds();
  Spread spread;
  for (size_t i = 0; i < tiers_.size(); ++i) {
    const double rate = reader.RateOf(i, level);
    if (rate < 1) AddScaled(spread, tiers_[i].spread, 1 / rate);
  }
  const double half_width = spread.reach == 0 ? 0 : sequence_.PredictHalfWidth(spread);
  return Intersect(sequence_.bounds(), {estimate() - half_width, estimate() + half_width});
}

}  // namespace circa
