#include "runtime/shard/pooled_estimate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "runtime/estimate/estimated_answer.h"
#include "runtime/estimate/stored_bounds.h"
#include "stats/total_sequence.h"

namespace circa::shards {
namespace {

using enum AggregateFunction;

// No round comes before the first to choose a bet, so this many are placed, each half of the last.
constexpr int kBets = 16;
constexpr double kLargestLoss = 0.9;
// Shares of the risk: for the first rung, and under a limit for the groups that were not seen.
constexpr double kFirstRungShare = 0.5;
constexpr double kUnseenShare = 1.0 / 32;
// A later sample aims at this share of the budget's variance, since another may not be affordable.
constexpr double kMargin = 0.75;
constexpr double kRounding = 1e-11;

Rows Stacked(Rows rows, std::span<const Sample* const> samples) {
  for (const Sample* sample : samples) rows.Append(sample->groups);
  return rows;
}

// Samples that share a shuffle need not be independent. By Hölder's inequality, k of them can be
// pooled all the same if each pays the penalty of k times the bet, over k.
std::vector<double> HandicapsOf(std::span<const Sample* const> samples) {
  std::map<uint64_t, int> users;
  for (const Sample* sample : samples) {
    for (const uint64_t shuffle : sample->shuffles) ++users[shuffle];
  }
  const auto shares = [&](const Sample* sample) {
    return std::ranges::any_of(sample->shuffles, [&](uint64_t own) { return users[own] > 1; });
  };
  const auto sharing = static_cast<double>(std::ranges::count_if(samples, shares));
  std::vector<double> handicaps;
  for (const Sample* sample : samples) handicaps.push_back(shares(sample) ? sharing : 1);
  return handicaps;
}

int TotalsOf(AggregateFunction function) {
  if (IsExtreme(function)) return 0;
  if (function == kCount || function == kSum) return 1;
  return function == kAvg ? 3 : 4;
}

// A sample's reach for one aggregate.
struct Stake {
  Reach reach;
  double handicap = 1;
  bool may_hold = false;  // the group

  // The most that one row can add to the estimate of a total of (x − centre)^power.
  double Most(int power, double centre) const {
    const double offset = std::abs(centre - reach.pivot);
    if (power == 0) return handicap * reach.weight;
    if (power == 1) return handicap * (reach.first + reach.weight * offset);
    return handicap * std::pow(std::sqrt(reach.second) + std::sqrt(reach.weight) * offset, 2);
  }
};

Bounds Around(double value, double half_width) {
  if (!std::isfinite(value) || !std::isfinite(half_width)) return {};
  return Widen({value - half_width, value + half_width}, kRounding);
}

}  // namespace

struct PooledEstimate::Evidence {
  double seen = 0;  // values that surely exist
  Moments estimate;
  Moments exposure;
  std::vector<Stake> stakes;
  double rounding = 0;  // of the total, where its terms cancel

  void Add(double values, const Moments& weighted) {
    seen += values;
    estimate.Merge(weighted);
    // Values may cancel within one tally too, so this is at least the sum of their magnitudes.
    rounding += kRounding * (weighted.count * std::abs(weighted.pivot) +
                             std::sqrt(weighted.count * std::abs(weighted.sums[1])));
  }

  // The values that the unread rows may have.
  Bounds Unread() const {
    Bounds values = Bounds::Empty();
    for (const Stake& stake : stakes) {
      if (stake.may_hold) values = Hull(values, stake.reach.values);
    }
    return values;
  }

  // How far the estimate of the total of (x − a)^power may be off, for a constant a that lies among
  // the `centres`. The bets follow from the statistics alone. With `is_centred` they suit a mean.
  double HalfWidth(int power, Bounds centres, bool is_centred, Terms terms) const {
    double scale = 0;
    double reach = 0;
    double squares = 0;
    // Both the reach and the squares are convex in a.
    for (const double centre : {centres.lo, centres.hi}) {
      for (const Stake& stake : stakes) {
        scale = std::max(scale, stake.Most(power, is_centred ? stake.reach.pivot : 0));
        if (stake.may_hold) reach = std::max(reach, stake.Most(power, centre));
      }
      const double own = power == 0 ? exposure.count : exposure.Around(centre).sums[2 * power - 1];
      if (!std::isfinite(own)) return kInfinity;
      squares = std::max(squares, own);
    }
    if (reach == 0) return 0;
    double least = kInfinity;
    for (int halvings = 0; halvings < kBets; ++halvings) {
      const double bet = std::ldexp(kLargestLoss / scale, -halvings);
      if (!(bet > 0 && bet * reach < 1)) continue;
      least = std::min(least, bet * squares * Curvature(bet * reach) + terms.log_odds / bet);
    }
    return terms.growth == 1 ? least : Predicted(squares, reach, terms);
  }

  // About the best that the bets will do.
  static double Predicted(double squares, double reach, Terms terms) {
    constexpr double kGridLoss = 1.05;
    const double odds = terms.log_odds / terms.growth;
    return kGridLoss * (std::sqrt(2 * odds * squares) + odds * reach);
  }

  // The bounds of an aggregate of totals, and its estimate.
  std::pair<Bounds, double> Bound(const Aggregate& aggregate, Terms terms) const {
    const AggregateFunction function = aggregate.function;
    const Bounds zero = Bounds::Point(0);
    const double total = estimate.Around(0).sums[0];
    const auto sum = [&] { return Around(total, HalfWidth(1, zero, false, terms) + rounding); };
    if (function == kSum) return {UnlessOverflowing(sum(), aggregate.type), total};
    Bounds count = Around(estimate.count, HalfWidth(0, zero, false, terms));
    count.lo = std::max(count.lo, seen);
    if (function == kCount) return {count, estimate.count};

    // At the true mean, the total of x less the mean is 0.
    const double mean = estimate.Mean();
    Bounds means = sum() / count;
    for (int pass = 0; pass < 2 && means.finite(); ++pass)
      means = Intersect(
          means, Around(mean, (HalfWidth(1, means, true, terms) + rounding) / estimate.count));
    if (function == kAvg) return {means, mean};

    const double lost = IsSampleForm(function) ? 1 : 0;
    const double variance = estimate.Scatter() / (estimate.count - lost);
    Bounds variances{0, kInfinity};
    if (means.finite() && count.lo > lost) {
      const Bounds squares = Around(estimate.Scatter(), HalfWidth(2, means, true, terms)) +
                             Square(means - Bounds::Point(mean)) * Bounds::Point(estimate.count);
      variances = Intersect(variances, squares / (count - Bounds::Point(lost)));
    }
    if (!IsDeviation(function)) return {variances, variance};
    return {{std::sqrt(variances.lo), std::sqrt(variances.hi)}, std::sqrt(variance)};
  }
};

PooledEstimate::PooledEstimate(const Division& division, const Rows& exact,
                               std::span<const Sample* const> samples, uint64_t rung)
    : scan_(division.scans[0]),
      query_(scan_.query),
      samples_(samples),
      rung_(rung),
      exact_rows_(exact.count),
      rows_(Stacked(exact, samples)),
      pool_(scan_, rows_),
      handicaps_(HandicapsOf(samples)),
      is_complete_(std::ranges::all_of(samples, &Sample::is_complete)) {
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    for (size_t row = 0; row < samples[sample]->groups.count; ++row)
      origins_.emplace_back(sample, row);
  }
}

PooledEstimate::Terms PooledEstimate::TermsAt(uint64_t rung, double growth) const {
  // The risk is shared among all groups that exist, so their number must not rest on chance.
  auto groups = static_cast<double>(pool_.size());
  double share = rung == 0 ? kFirstRungShare : (1 - kFirstRungShare) / (kRungs - 1);
  if (query_.budget.is_limited()) {
    share = 1 - kUnseenShare;
    groups = static_cast<double>(exact_rows_);
    for (const Sample* sample : samples_) groups += sample->most_groups;
  }
  if (query_.keys.empty()) groups = 1;
  double totals = 0;
  for (const Aggregate& aggregate : query_.aggregates) totals += TotalsOf(aggregate.function);
  const double limits = 2 * kBets * std::max(groups * totals, 1.0);
  return {std::log(limits / (share * (1 - query_.budget.confidence))), growth};
}

PooledEstimate::Evidence PooledEstimate::EvidenceOf(size_t group, size_t aggregate) const {
  const AggregateFunction function = query_.aggregates[aggregate].function;
  const Source source = scan_.sources[aggregate];
  Evidence evidence;
  for (size_t i = 0; i < samples_.size(); ++i)
    evidence.stakes.push_back(
        {samples_[i]->reaches[source.value], handicaps_[i], !samples_[i]->is_complete});
  for (const uint32_t row : pool_.members(group)) {
    if (row >= exact_rows_) {
      const auto [sample, own] = origins_[row - exact_rows_];
      const Sample& drawn = *samples_[sample];
      Tally tally = drawn.tallies[own * drawn.reaches.size() + source.value];
      tally.exposure.count *= handicaps_[sample];
      for (double& sum : tally.exposure.sums) sum *= handicaps_[sample];
      evidence.Add(tally.seen, tally.estimate);
      evidence.exposure.Merge(tally.exposure);
      evidence.stakes[sample].may_hold = true;
    } else if (!pool_.Column(source.value).IsNull(row) && !IsExtreme(function)) {
      const double value = pool_.Column(source.value).At(row).ToDouble();
      Moments known{1, value};  // a sum counts as one value
      if (function == kCount) {
        known = {value};
      } else if (function == kAvg) {
        known.count = StoredAt(pool_.Column(source.count), row);
        known.pivot /= known.count;
      } else if (function != kSum) {
        known = pool_.MomentsOf({&row, 1}, source);
      }
      evidence.Add(known.count, known);
    }
  }
  return evidence;
}

std::pair<std::vector<GroupBounds>, std::vector<GroupBounds>> PooledEstimate::Bound(
    std::span<const Vector> values, Terms terms) const {
  std::vector<GroupBounds> estimates = ExactBounds(values, pool_.size());
  std::vector<GroupBounds> bounds = estimates;
  for (size_t group = 0; group < pool_.size(); ++group) {
    bounds[group].is_exact = is_complete_ && pool_.members(group).back() < exact_rows_;
    for (size_t i = 0; !bounds[group].is_exact && i < query_.aggregates.size(); ++i) {
      const Aggregate& aggregate = query_.aggregates[i];
      const AggregateFunction function = aggregate.function;
      const Evidence evidence = EvidenceOf(group, i);
      ValueRange& range = bounds[group].inputs[query_.keys.size() + i];
      if (IsExtreme(function)) {
        const Bounds all = Hull(range.bounds, evidence.Unread());
        if (range.may_be_null || function == kMin) range.bounds.lo = all.lo;
        if (range.may_be_null || function == kMax) range.bounds.hi = all.hi;
        continue;
      }
      const double fewest = IsSampleForm(function) ? 2 : 1;
      if (function != kCount && evidence.seen < fewest) {
        range = {evidence.Unread().empty() ? Bounds::Empty() : Bounds{}, true};
        estimates[group].inputs[query_.keys.size() + i] = {Bounds::Empty(), true};
        continue;
      }
      const auto [limits, estimate] = evidence.Bound(aggregate, terms);
      // Limits that exclude each other show that one of them has failed.
      range = {limits.lo <= limits.hi ? limits : Bounds{}, false};
      estimates[group].inputs[query_.keys.size() + i] = {Around(estimate, 0), false};
    }
  }
  return {std::move(bounds), std::move(estimates)};
}

std::optional<Answer> PooledEstimate::Judged(bool must_settle) const {
  std::vector<Vector> inputs = pool_.Values({});
  const auto [bounds, estimates] = Bound(inputs, TermsAt(rung_, 1));
  Judge judge(query_);
  judge.Frame(bounds, estimates, 0);
  auto standings = is_complete_ ? judge.Settle(bounds) : std::nullopt;
  const bool is_met = standings.has_value();
  if (!is_met && must_settle) return std::nullopt;
  if (!is_met && is_complete_) standings = judge.Settle(bounds, false);
  std::vector<uint32_t> rows;
  std::vector<EstimatedGroup> listed;
  for (uint32_t row = 0; row < pool_.size(); ++row) {
    if (standings && (*standings)[row] != Standing::kListed) continue;
    rows.push_back(row);
    listed.push_back({row, &bounds[row], &estimates[row]});
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = inputs[i].Take(rows);
    // The pool counts the segments that statistics answer twice, so one value may look like two.
    for (size_t row = 0; i >= query_.keys.size() && row < rows.size(); ++row) {
      const ValueRange& estimate = listed[row].estimates->inputs[i];
      if (estimate.may_be_null && estimate.bounds.empty()) inputs[i].SetNull(row);
    }
  }
  Answer answer = EstimatedAnswer(query_, std::move(inputs), listed, judge, standings.has_value());
  answer.info.guarantee = Guarantee::kProbabilistic;
  answer.info.confidence = query_.budget.confidence;
  answer.info.budget_met = is_met || !query_.budget.error;
  answer.info.all_groups = standings.has_value();
  return answer;
}

std::optional<Answer> PooledEstimate::Final() const try {
  return Judged(true);
} catch (const Error&) {
  return std::nullopt;  // only the exact values may raise an error
}

std::optional<uint64_t> PooledEstimate::NextRung() const try {
  const std::vector<Vector> values = pool_.Values({});
  for (uint64_t rung = is_complete_ ? rung_ + 1 : rung_; rung < kRungs; ++rung) {
    const double growth = rung == rung_ ? 1 : kMargin * std::exp2(rung - rung_);
    const auto [bounds, estimates] = Bound(values, TermsAt(rung, growth));
    Judge judge(query_);
    judge.Frame(estimates, estimates, 0);
    if (judge.Settle(bounds)) return rung;
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

Answer PooledEstimate::SoFar(double rows) const {
  Answer answer = Judged(false).value();
  if (is_complete_) return answer;
  // A group that no shard has seen is bounded in each.
  const double alpha =
      kUnseenShare * (1 - query_.budget.confidence) / static_cast<double>(samples_.size());
  double unseen = 0;
  for (const Sample* sample : samples_) {
    if (!sample->is_complete) unseen += UnreadRowsLimit(0, sample->least_share, rows, alpha);
  }
  answer.info.unlisted_group_rows = static_cast<uint64_t>(std::min(unseen, rows));
  return answer;
}

}  // namespace circa::shards
