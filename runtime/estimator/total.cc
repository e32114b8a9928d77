#include "runtime/estimator/total.h"

#include <algorithm>
#include <cmath>

#include "stats/squares_around.h"

namespace circa::estimator {
namespace {

// In a stratum's guess, the mean of all strata weighs as much as this many of its own rows.
constexpr double kPooledRows = 8;
// A round that narrowly misses the budget costs another.
constexpr double kMargin = 1.08;

}  // namespace

Total::Total(double alpha, std::span<const Bounds> ranges, bool is_centred)
    : sequence_(alpha), ranges_(ranges), parts_(ranges.size()), is_centred_(is_centred) {}

Bounds Total::RangeOf(size_t stratum) const {
  return Hull({ranges_[stratum].lo - centre_, ranges_[stratum].hi - centre_}, Bounds::Point(0));
}

double Total::SquaresAround(const Cell& cell, double rows, double guess) const {
  return circa::SquaresAround(guess, rows, cell.count, cell.mean() - centre_, cell.scatter);
}

Spread Total::SpreadOf(std::span<const Step> steps) const {
  Spread spread;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].rows == steps[i].unread) continue;
    const double weight = steps[i].unread / steps[i].rows;
    const Bounds range = RangeOf(i);
    const double guess = parts_[i].guess;
    spread.variance += weight * steps[i].unread * parts_[i].mean_square;
    spread.reach = std::max(spread.reach, weight * std::max(guess - range.lo, range.hi - guess));
  }
  return spread;
}

void Total::Start(std::span<const Step> steps) {
  is_started_ = true;
  if (!is_centred_) return;
  double sum = 0;
  double count = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (parts_[i].read.count == 0) continue;
    const double weight = (steps[i].read + steps[i].unread) / (steps[i].read + steps[i].rows);
    sum += weight * parts_[i].read.sum;
    count += weight * parts_[i].read.count;
  }
  centre_ = sum / count;
}

void Total::Update(std::span<const Step> steps, std::span<const Cell> drawn, double horizon) {
  double half_width = 0;
  const Spread spread = SpreadOf(steps);
  if (is_started_)
    half_width = sequence_.PredictHalfWidth({spread.variance / horizon, spread.reach / horizon});
  for (size_t i = 0; i < steps.size(); ++i) {
    parts_[i].read.Merge(drawn[i]);
    known_.Merge(drawn[i]);
  }
  if (is_centred_ && known_.count == 0) return;
  if (!is_started_) Start(steps);

  std::vector<Draw> draws;
  Bounds sure = Bounds::Point(SumOf(known_));
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto [read, unread, rows] = steps[i];
    if (rows == unread) continue;
    const double guess = parts_[i].guess;
    draws.push_back(
        {unread, rows, RangeOf(i), guess, SumOf(drawn[i]), SquaresAround(drawn[i], rows, guess)});
    sure = sure + RangeOf(i) * Bounds::Point(unread - rows);
  }
  sequence_.Update(SumOf(known_), draws, half_width, spread.variance);
  sequence_.Confine(sure);
  Learn(steps);
}

void Total::Learn(std::span<const Step> steps) {
  double sum = 0;
  double rows = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].rows == steps[i].unread) continue;
    sum += SumOf(parts_[i].read);
    rows += steps[i].read + steps[i].rows;
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].rows == steps[i].unread) continue;
    Part& part = parts_[i];
    const double read = steps[i].read + steps[i].rows;
    part.guess =
        RangeOf(i).Clamp((SumOf(part.read) + kPooledRows * sum / rows) / (read + kPooledRows));
    part.mean_square = SquaresAround(part.read, read, part.guess) / read;
  }
}

Bounds Total::BoundsAfter(std::span<const Step> steps) const {
  const Spread spread = SpreadOf(steps);
  if (!std::isfinite(spread.reach)) return bounds();
  const double half_width = spread.reach == 0 ? 0 : kMargin * sequence_.PredictHalfWidth(spread);
  return Intersect(bounds(), {estimate() - half_width, estimate() + half_width});
}

}  // namespace circa::estimator
