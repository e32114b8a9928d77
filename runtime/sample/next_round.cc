#include "runtime/sample/next_round.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "runtime/sample/joint_forecast.h"

namespace circa {
namespace {

// Rounds are this much larger than predicted, since one more costs more than the surplus.
constexpr double kSurplus = 1.1;
// A round reads at most this many times what all before it have, whose estimates it relies on.
constexpr double kMostGrowth = 32;
// No horizon beyond this, which takes nine tenths of the rows, is considered.
constexpr double kFarthest = 8;
// A pilot of less than this share is too little to give up on.
constexpr double kFairShare = 1.0 / 512;

double ShareTaken(const SamplePlan& plan, const SampleReader& reader) {
  return 1 - reader.unread() / static_cast<double>(plan.plan.scanned_rows);
}

// Works out what each group needs. Costs are in rows of an exact scan.
class RoundPlanner {
 public:
  RoundPlanner(const SamplePlan& plan, const SampleReader& reader, const GroupRoster& roster,
               const Judge& judge, const RoundCosts& costs)
      : plan_(plan), reader_(reader), roster_(roster), judge_(judge), costs_(costs) {
    std::vector<double> sizes;
    for (const GroupTracker& group : roster.tracked()) {
      if (!group.is_retired()) sizes.push_back(SizeOf(group));
    }
    if (IsStaged() && !sizes.empty()) large_rows_ = kMostGrowth * std::ranges::min(sizes);
    density_ = Density(sizes, large_rows_);
    early_density_ = Density(sizes, kInfinity);
    cost_ratio_ = costs.Ratio(density_);

    allowance_ = costs.affordable * reader.RowsToFinish();
    round_.finish.resize(plan.strata.size());
    round_.horizon = lowest_ = reader.ShareRead() / 8;
    highest_ = LeastLevel(round_.horizon, kFarthest,
                          [&](double level) { return CostAt(level) >= allowance_; });
  }

  NextRound Plan() {
    round_.gives_up =
        !(ServeOthers() &&
          (judge_.is_joint() ? ServeTogether()
                             : std::ranges::all_of(roster_.tracked(), [&](const auto& group) {
                                 return Serve(group);
                               })));
    if (round_.gives_up) {
      round_.horizon = highest_;
      round_.finish.assign(plan_.strata.size(), false);
      round_.own_horizons.clear();
    }
    round_.rows += reader_.RowsToReach(round_.horizon * kSurplus);
    round_.passed = density_ * round_.rows + EarlyPassed();
    return std::move(round_);
  }

 private:
  bool IsStaged() const {
    constexpr size_t kFewGroups = 64;
    const size_t groups = roster_.tracked().size();
    return groups > 1 && groups <= kFewGroups && roster_.CanRetire() && !judge_.ranks();
  }

  double SizeOf(const GroupTracker& group) const {
    return static_cast<double>(*reader_.total().Group(group.slot()));
  }

  // The share of the rows read that belong to groups of at most `limit` of them.
  double Density(std::span<const double> sizes, double limit) const {
    if (roster_.has_untracked()) return reader_.Density();
    double rows = 0;
    for (const double size : sizes) rows += size <= limit ? size : 0;
    return std::min(rows / static_cast<double>(reader_.cost().rows), 1.0);
  }

  double CostAt(double level) const { return cost_ratio_ * reader_.RowsToReach(level); }
  double EarlyPassed() const {
    return (early_density_ - density_) * reader_.RowsToReach(round_.early_level);
  }
  bool IsAffordable() const {
    const double early = costs_.per_passed * EarlyPassed();
    // The more of the table the rounds read, the less they can gain, so the wider their margin has
    // to be. Once groups have been passed over, an exact answer would have to make up for them.
    const double share = roster_.wanted().empty()
                             ? reader_.RowsToReach(round_.horizon) / std::max(reader_.unread(), 1.0)
                             : 0;
    return CostAt(round_.horizon) + early + other_costs_ < allowance_ * (1 - 0.6 * share * share);
  }

  template <typename Flagged>
  void Finish(const Flagged& flagged) {
    for (size_t i = 0; i < round_.finish.size(); ++i) {
      if (round_.finish[i] || !flagged(i)) continue;
      round_.finish[i] = true;
      other_costs_ += cost_ratio_ * reader_.Unread(i);
      round_.rows += reader_.Unread(i);
    }
  }

  template <typename Flagged>
  double UnreadIn(const Flagged& flagged) const {
    double rows = 0;
    for (size_t i = 0; i < round_.finish.size(); ++i) rows += flagged(i) ? reader_.Unread(i) : 0;
    return rows;
  }

  // A group gets a higher level or, if that is cheaper, the whole of the strata that may hold it.
  bool Serve(const GroupTracker& group) {
    const auto suffices = [&](double level) {
      group.BoundsAt(level, bounds_);
      return judge_.Of(bounds_) != Standing::kOpen;
    };
    const double from = IsStaged() ? lowest_ : round_.horizon;
    double level = from;
    Checkpoint();
    if (!group.is_retired() && !suffices(from))
      level = suffices(highest_) ? LeastLevel(from, highest_, suffices) : kInfinity;
    if (IsStaged()) round_.own_horizons.push_back(std::min(level, highest_));
    if (!group.is_retired() && SizeOf(group) > large_rows_)
      round_.early_level =
          std::max(round_.early_level, std::min(level, kFarthest) * kSurplus * kSurplus);
    if (level <= round_.horizon) return IsAffordable();
    suffices(std::min(level, highest_) / 1.05);
    round_.limited_by = judge_.Obstacle(bounds_);
    if (group.is_exact()) return false;
    const auto holds = [&](size_t stratum) { return group.MayBeIn(stratum); };
    if (level < kInfinity &&
        CostAt(level) - CostAt(round_.horizon) < cost_ratio_ * UnreadIn(holds)) {
      round_.horizon = level;
    } else {
      Finish(holds);
    }
    return IsAffordable();
  }

  // All groups get one level, unless it is cheaper to finish the few strata that hold rare ones.
  bool ServeTogether() {
    JointForecast forecast(roster_.tracked(), judge_);
    const auto least_level = [&] {
      const auto suffices = [&](double level) { return forecast.Suffices(level); };
      if (!suffices(highest_)) return kInfinity;
      return LeastLevel(std::min(round_.horizon, highest_), highest_, suffices);
    };
    const auto cost_at = [&](double level) {
      return level < kInfinity ? CostAt(level) : kInfinity;
    };
    double level = least_level();
    const std::vector<bool> strata = forecast.FinishRareGroups(reader_, round_.finish.size());
    const auto holds = [&](size_t stratum) { return strata[stratum]; };
    const double finishing = cost_ratio_ * UnreadIn(holds);
    if (finishing > 0 && finishing < cost_at(level)) {
      if (const double lower = least_level(); cost_at(lower) + finishing < cost_at(level)) {
        level = lower;
        Finish(holds);
      }
    }
    if (!forecast.obstacle().empty()) round_.limited_by = forecast.obstacle();
    round_.horizon = std::max(round_.horizon, std::min(level, highest_));
    return level < kInfinity && (!IsStaged() || StageTogether(forecast)) && IsAffordable();
  }

  // The large groups get the least level that does beside that of the others.
  bool StageTogether(JointForecast& forecast) {
    std::vector<bool> is_large;
    for (const GroupTracker& group : roster_.tracked())
      is_large.push_back(!group.is_retired() && SizeOf(group) > large_rows_);
    if (std::ranges::count(is_large, true) == 0) return true;
    // Passing over them in most of the table takes too many rounds to beat an exact scan.
    if (reader_.RowsToReach(round_.horizon) > reader_.unread() / 2) return false;
    const double early = LeastLevel(lowest_, round_.horizon, [&](double level) {
      return forecast.Suffices(round_.horizon * kSurplus, is_large, level);
    });
    for (const bool large : is_large) round_.own_horizons.push_back(large ? early : round_.horizon);
    round_.early_level = early * kSurplus * kSurplus;
    return true;
  }

  // A group that is known by a row or two seems far larger than it is, and so seems to beat all
  // others.
  bool HasLeaders() const {
    constexpr double kFewestRows = 4;
    const BoundQuery& query = plan_.plan.query;
    const auto is_known = [&](const GroupTracker& group) { return SizeOf(group) >= kFewestRows; };
    return std::cmp_greater_equal(std::ranges::count_if(roster_.tracked(), is_known),
                                  query.offset + query.limit.value_or(0));
  }

  // The groups that are not followed are bounded out of the way, finished or swept up.
  bool ServeOthers() {
    if (roster_.is_complete()) return true;
    const auto suffices = [&](double level) {
      return judge_.OfOthers(roster_.OthersAt(level)) != Standing::kOpen;
    };
    round_.limited_by = "the list of groups";
    if (judge_.ranks() && !HasLeaders()) return false;
    const auto open = [&](size_t stratum) { return roster_.open_strata()[stratum]; };
    const double open_rows = UnreadIn(open);
    double by_finishing = roster_.has_untracked() ? kInfinity : cost_ratio_ * open_rows;
    const bool sweeps = CanSweep(plan_, roster_, judge_) && costs_.per_swept < kInfinity;
    if (sweeps) by_finishing = costs_.per_swept * open_rows;
    if (judge_.MayDismiss() && suffices(highest_)) {
      const double level = LeastLevel(round_.horizon, highest_, suffices);
      if (CostAt(level) < by_finishing) {
        round_.horizon = level;
        round_.dismisses_others = true;
        return IsAffordable();
      }
    }
    if (roster_.has_untracked()) return false;
    if (sweeps) {
      other_costs_ += by_finishing;
      round_.swept = open_rows;
    } else {
      Finish(open);
    }
    return IsAffordable();
  }

  const SamplePlan& plan_;
  const SampleReader& reader_;
  const GroupRoster& roster_;
  const Judge& judge_;
  const RoundCosts& costs_;
  double density_ = 1;
  double cost_ratio_ = 1;
  // Groups with more rows than this settle in early rounds, which cost more for it.
  double large_rows_ = kInfinity;
  double early_density_ = 1;
  double allowance_ = 0;
  double lowest_ = 0;
  double highest_ = 1;
  double other_costs_ = 0;
  NextRound round_;
  GroupBounds bounds_;
};

}  // namespace

bool CanSweep(const SamplePlan& plan, const GroupRoster& roster, const Judge& judge) {
  constexpr uint64_t kMostIds = 1 << 20;
  const Grouping& grouping = plan.plan.grouping;
  return grouping.is_packed && grouping.ids <= kMostIds && !roster.has_untracked() &&
         !judge.ranks() && !plan.plan.reads_simulated;
}

NextRound PilotRound(const SamplePlan& plan) {
  const auto rows = static_cast<double>(plan.plan.scanned_rows);
  const double level = std::clamp(rows / 256, 1024.0, 8192.0) / rows;
  return {false, level, level, std::vector<bool>(plan.strata.size())};
}

NextRound GrowingRound(const SamplePlan& plan, const SampleReader& reader) {
  const double share = reader.ShareRead();
  const double level = 2 * share / (1 - share);
  return {level > 0.5, level, 2 * level, std::vector<bool>(plan.strata.size())};
}

NextRound BudgetedRound(const SamplePlan& plan, const SampleReader& reader,
                        const GroupRoster& roster, const Judge& judge, const RoundCosts& costs) {
  NextRound round = RoundPlanner(plan, reader, roster, judge, costs).Plan();
  const double share = reader.ShareRead();
  round.level =
      std::min({round.horizon * kSurplus, share * kMostGrowth, SampleReader::kLargestLevel});
  if (round.early_level > 0)
    round.level = std::min(round.level, std::max(round.early_level, share));
  const bool is_cheap = (roster.tracked().size() <= plan.most_groups / 4 || judge.MayDismiss()) &&
                        costs.Ratio(reader.Density()) < 12;
  if (round.gives_up && is_cheap && reader.rounds() == 1 && share < kFairShare &&
      ShareTaken(plan, reader) < 8 * kFairShare) {
    round.gives_up = false;
    round.is_exploring = true;
    round.level = 2 * kFairShare;
    round.passed = reader.Density() * (round.rows = reader.RowsAt(round.level));
    round.swept = 0;
  }
  return round;
}

}  // namespace circa
