#include "stats/total_sequence.h"

#include <algorithm>
#include <cmath>

namespace circa {
namespace {

// A bet may lose at most this share of the stake on one row.
constexpr double kLargestLoss = 0.9;

}  // namespace

double Curvature(double u) {
  // The series is Σ uᵏ / (k + 2). Below a quarter, the terms from u² on come to less than u² / 3.
  if (u < 0.25) return 0.5 + u * (1 + u) * (1.0 / 3);
  return (-std::log1p(-u) - u) / (u * u);
}

TotalSequence::TotalSequence(double alpha, Inequality inequality)
    : inequality_(inequality), log_inverse_alpha_(-std::log(alpha)) {}

double TotalSequence::Update(double known, std::span<const Draw> draws, double half_width,
                             double variance) {
  double total = known;
  double reach = 0;
  for (const Draw& draw : draws) {
    if (draw.rows == draw.unread) continue;
    if (draw.rows == 0) {
      total += draw.unread * draw.guess;
      continue;
    }
    const double weight = draw.unread / draw.rows;
    total += (weight - 1) * draw.sum;
    reach = std::max(reach, (weight + draw.skew) *
                                std::max(draw.guess - draw.range.lo, draw.range.hi - draw.guess));
  }
  const bool by_ranges = inequality_ == Inequality::kHoeffding;
  const double bet =
      by_ranges && reach < kInfinity
          ? half_width / variance
          : std::min(half_width / (variance + half_width * reach), kLargestLoss / reach);
  if (reach == 0 || !(bet > 0) || !std::isfinite(bet)) {
    const bool draws_all =
        std::ranges::none_of(draws, [](const Draw& draw) { return draw.rows == 0; });
    if ((reach == 0 && draws_all) || !has_bet()) estimate_ = total;
    return 0;
  }
  for (const Draw& draw : draws) {
    if (draw.rows == draw.unread) continue;
    if (draw.rows == 0) {
      lower_penalty_ += bet * draw.unread * (draw.guess - draw.range.lo);
      upper_penalty_ += bet * draw.unread * (draw.range.hi - draw.guess);
      continue;
    }
    const double stake = bet * (draw.unread / draw.rows + draw.skew);
    lower_penalty_ += bet * draw.skew * draw.magnitudes;
    upper_penalty_ += bet * draw.skew * draw.magnitudes;
    if (by_ranges) {
      const double swing = stake * (draw.range.hi - draw.range.lo);
      lower_penalty_ += draw.rows * swing * swing / 8;
      upper_penalty_ += draw.rows * swing * swing / 8;
      continue;
    }
    const double exposure = stake * (stake * draw.squares);
    lower_penalty_ += exposure * Curvature(stake * (draw.guess - draw.range.lo));
    upper_penalty_ += exposure * Curvature(stake * (draw.range.hi - draw.guess));
  }
  estimate_ = has_bet() ? estimate_ + (total - estimate_) * (bet / (stake_ + bet)) : total;
  stake_ += bet;
  const Bounds limits{estimate_ - (lower_penalty_ + log_inverse_alpha_) / stake_,
                      estimate_ + (upper_penalty_ + log_inverse_alpha_) / stake_};
  if (limits.finite()) Confine(limits);
  return bet;
}

void TotalSequence::Confine(Bounds sure) {
  const Bounds both = Intersect(bounds_, sure);
  // Limits that exclude each other show that an earlier one has already failed.
  bounds_ = both.empty() ? sure : both;
}

double TotalSequence::PredictHalfWidth(Spread spread) const {
  // The best bet for a half-width h earns h² / 2(v + h·b), which must pay what the earlier bets
  // leave owing at that width. That is a quadratic equation in h.
  const double owed = std::max(lower_penalty_, upper_penalty_) + log_inverse_alpha_;
  const double square = 1 + 2 * stake_ * spread.reach;
  const double linear = owed * spread.reach - stake_ * spread.variance;
  const double root = std::sqrt(linear * linear + 2 * square * owed * spread.variance);
  return linear >= 0 ? (linear + root) / square : 2 * owed * spread.variance / (root - linear);
}

double UnreadRowsLimit(double seen, double share_read, double rows, double alpha) {
  // exp(c × unread × share − seen), with c = 1 − 1/e, is bounded by a supermartingale for each
  // group, and there are no more groups than rows.
  return (seen + std::log(rows / alpha)) / (-std::expm1(-1.0) * share_read);
}

}  // namespace circa
