#include "runtime/walk/walk_total.h"

#include <algorithm>

namespace circa {
namespace {

// Covers the rounding of sums of doubles, as a share of their size.
constexpr double kRounding = 1e-9;

}  // namespace

WalkTotal::WalkTotal(const WalkPlan& plan, size_t measure, std::optional<double> centre,
                     double alpha)
    : measure_(measure), range_{0, plan.most_weight()}, sequence_(alpha) {
  if (centre) {
    shift_ = *centre - WalkSums::PivotOf(plan.measures()[measure]);
    range_ = range_ * (plan.measures()[measure].extent - Bounds::Point(*centre));
  }
  range_ = Widen(range_, kRounding);
  sequence_.Confine(range_);
}

double WalkTotal::SumOf(const WalkSums& sums) const {
  return shift_ ? sums.wx - *shift_ * sums.w : sums.w;
}

double WalkTotal::SquaresOf(const WalkSums& sums, double walks, double guess) const {
  const double own = shift_ ? sums.wwxx + *shift_ * *shift_ * sums.ww : sums.ww;
  const double cross = shift_.value_or(0) * sums.wwx + guess * SumOf(sums);
  return (own + walks * guess * guess) * (1 + kRounding) - 2 * cross;
}

double WalkTotal::HalfWidthAfter(double more) const {
  return sequence_.PredictHalfWidth(
      {variance_ / more, std::max(mean_ - range_.lo, range_.hi - mean_) / more});
}

void WalkTotal::Bet(const WalkSums& round, double walks, double horizon) {
  // The stratum's rows each hold this share of an estimate.
  constexpr double kShare = 0x1p-60;
  const Draw draw{.unread = 1 / kShare,
                  .rows = walks,
                  .range = range_ * Bounds::Point(kShare),
                  .guess = mean_ * kShare,
                  .sum = SumOf(round) * kShare,
                  .squares = SquaresOf(round, walks, mean_) * kShare * kShare};
  sequence_.Update(draw.sum, {&draw, 1}, HalfWidthAfter(std::max(walks, horizon)),
                   variance_ / walks);
}

void WalkTotal::Learn(const WalkSums& all, double walks) {
  mean_ = range_.Clamp(SumOf(all) / walks);
  variance_ = SquaresOf(all, walks, mean_) / walks;
}

Bounds WalkTotal::After(double more) const {
  const Bounds bounds = Widen(sequence_.bounds(), kRounding);
  if (more == 0 || range_.lo == range_.hi) return bounds;
  const double half_width = more == kInfinity ? 0 : HalfWidthAfter(more);
  const double estimate = bounds.Clamp(mean_);
  return Intersect(bounds, {estimate - half_width, estimate + half_width});
}

}  // namespace circa
