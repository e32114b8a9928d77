#include "runtime/sample/stored_round.h"

#include <algorithm>

#include "base/interrupt.h"

namespace circa {
namespace {

// Another round may find too few rows left, so the first is to suffice.
constexpr double kSurplus = 1.3;
// The level that takes all that is stored, and the least, which takes one block.
constexpr double kAll = 1;
constexpr double kOneBlock = 1e-30;

}  // namespace

StoredRounds::StoredRounds(Sampler& sampler)
    : sampler_(sampler),
      plan_(sampler.plan()),
      reader_(sampler.reader()),
      roster_(sampler.roster()) {
  for (const GroupTracker& group : roster_.tracked()) {
    std::vector<size_t>& own = strata_.emplace_back();
    for (size_t i = 0; !group.is_retired() && i < plan_.strata.size(); ++i) {
      if (group.MayBeIn(i) && reader_.Unread(i) > 0) own.push_back(i);
    }
  }
}

// The rows that a stratum gives at level 1, if it had no end.
double StoredRounds::Weight(size_t stratum) const {
  return reader_.Unread(stratum) * plan_.tier_rates[stratum];
}

double StoredRounds::LevelFor(size_t group, double cap) const {
  double weight = 1;
  for (const size_t i : strata_[group]) weight += Weight(i);
  return std::min(cap / weight, kAll);
}

void StoredRounds::Raise(std::vector<double>& levels, size_t group, double level) const {
  for (const size_t i : strata_[group]) levels[i] = std::max(levels[i], level);
}

// A stratum that sits a round out counts with its whole range, so those of groups that are still
// followed, or still unseen, give a block at least.
Draft StoredRounds::DraftAt(const std::vector<double>& levels) const {
  std::vector<double> rates = levels;
  for (size_t group = 0; group < strata_.size(); ++group) Raise(rates, group, kOneBlock);
  for (size_t i = 0; i < rates.size(); ++i)
    rates[i] = reader_.RateOf(i, std::max(rates[i], roster_.open_strata()[i] ? kOneBlock : 0));
  return reader_.DraftAt(rates);
}

StoredRound StoredRounds::Pilot() const {
  constexpr double kFewRows = 4 * kBlockRows;
  constexpr double kEnoughRows = 16 * kBlockRows;
  const double each =
      std::max(2.0 * kBlockRows, kEnoughRows / static_cast<double>(plan_.strata.size()));
  std::vector<double> rates;
  for (size_t i = 0; i < plan_.strata.size(); ++i) {
    const double rows = reader_.Unread(i);
    const double stored = reader_.Available(i);
    rates.push_back(rows == stored && rows <= kFewRows ? 1 : std::min(each, stored / 8) / rows);
  }
  return {reader_.DraftAt(rates)};
}

// The groups that are not followed are bounded out of the way, or their strata are finished.
bool StoredRounds::ServeOthers(std::vector<double>& levels, std::vector<bool>& stuck,
                               const Judge& judge) const {
  if (roster_.is_complete()) return true;
  double highest = kAll;
  bool finishes = !roster_.has_untracked();
  for (size_t i = 0; i < levels.size(); ++i) {
    if (reader_.Available(i) == reader_.Unread(i)) continue;
    highest = std::min(highest, reader_.Available(i) / reader_.Unread(i));
    if (!roster_.open_strata()[i]) continue;
    finishes = false;
    stuck[i] = !roster_.has_untracked();
  }
  const auto suffices = [&](double level) {
    return judge.OfOthers(roster_.OthersAt(level)) != Standing::kOpen;
  };
  if (judge.MayDismiss() && suffices(0)) return true;
  if (finishes) {
    for (size_t i = 0; i < levels.size(); ++i) levels[i] = roster_.open_strata()[i] ? kAll : 0;
    return true;
  }
  if (!judge.MayDismiss() || !suffices(highest)) return false;
  const double share = kSurplus * LeastLevel(reader_.ShareRead() / 8, highest, suffices);
  for (size_t i = 0; i < levels.size(); ++i) levels[i] = share / plan_.tier_rates[i];
  return true;
}

bool StoredRounds::ServeEach(std::vector<double>& levels, std::vector<bool>& stuck,
                             const Judge& judge, NextRound& aim) const {
  const auto is_whole = [&](size_t stratum) { return reader_.RateOf(stratum, kAll) == 1; };
  GroupBounds bounds;
  double most_rows = 0;
  for (size_t group = 0; group < strata_.size(); ++group) {
    const GroupTracker& tracker = roster_.tracked()[group];
    const auto suffices = [&](double level) {
      tracker.BoundsAt(level, bounds);
      return judge.Of(bounds) != Standing::kOpen;
    };
    Checkpoint();
    if (tracker.is_retired() || suffices(0)) continue;
    std::string obstacle = judge.Obstacle(bounds);
    double rows = kInfinity;
    if (!strata_[group].empty() &&
        (suffices(kAll) || std::ranges::all_of(strata_[group], is_whole))) {
      const double level = aim.own_horizons[group] =
          LeastLevel(LevelFor(group, kBlockRows), kAll, suffices);
      Raise(levels, group, level * kSurplus);
      rows = level / LevelFor(group, 1);
    } else {
      for (const size_t i : strata_[group]) stuck[i] = true;
    }
    if (rows > most_rows) aim.limited_by = std::move(obstacle);
    most_rows = std::max(most_rows, rows);
  }
  return most_rows < kInfinity;
}

// Where one value rests on several groups, they all get the least cap that suffices.
bool StoredRounds::ServeTogether(std::vector<double>& levels, const Judge& judge,
                                 NextRound& aim) const {
  constexpr double kNoCap = 0x1p60;
  std::vector<GroupBounds> bounds(strata_.size());
  const auto suffices = [&](double cap) {
    Checkpoint();
    for (size_t group = 0; group < bounds.size(); ++group)
      roster_.tracked()[group].BoundsAt(LevelFor(group, cap), bounds[group]);
    std::string obstacle = judge.JointObstacle(bounds);
    if (obstacle.empty()) return true;
    aim.limited_by = std::move(obstacle);
    return false;
  };
  if (!suffices(kNoCap)) return false;
  const double cap = LeastLevel(kBlockRows, kNoCap, suffices);
  for (size_t group = 0; group < bounds.size(); ++group) {
    aim.own_horizons[group] = LevelFor(group, cap);
    Raise(levels, group, aim.own_horizons[group] * kSurplus);
  }
  return true;
}

StoredRound StoredRounds::Budgeted() {
  const Judge& judge = sampler_.JudgeOfEstimates();
  std::vector<double> levels(plan_.strata.size());
  std::vector<bool> stuck(plan_.strata.size());
  // Bets without an aim are small, and so cost little later on.
  NextRound aim{.horizon = kAll, .own_horizons = std::vector<double>(strata_.size(), kAll)};
  aim.gives_up = !ServeOthers(levels, stuck, judge);
  if (!roster_.is_complete()) aim.limited_by = "the list of groups";
  const bool is_served =
      judge.is_joint() ? ServeTogether(levels, judge, aim) : ServeEach(levels, stuck, judge, aim);
  aim.gives_up = aim.gives_up || !is_served;
  if (judge.is_joint() && !is_served) stuck.assign(stuck.size(), true);
  if (aim.gives_up && reader_.rounds() == 1 && std::ranges::count(stuck, true) > 0) {
    constexpr double kFairShare = 1.0 / 256;
    for (size_t i = 0; i < levels.size(); ++i) {
      const double rows = std::min(reader_.Available(i) / 4, reader_.Unread(i) * kFairShare);
      levels[i] = stuck[i] ? rows / Weight(i) : 0;
    }
    aim = {.horizon = kAll, .limited_by = aim.limited_by, .is_exploring = true};
  }
  return {DraftAt(levels), std::move(aim)};
}

StoredRound StoredRounds::Capped(double cap) const {
  std::vector<double> levels(plan_.strata.size());
  NextRound aim{.horizon = kAll};
  for (size_t group = 0; group < strata_.size(); ++group) {
    Raise(levels, group, aim.own_horizons.emplace_back(LevelFor(group, cap)));
  }
  for (size_t i = 0; i < levels.size(); ++i) {
    if (roster_.open_strata()[i] && levels[i] == 0) levels[i] = cap / Weight(i);
  }
  return {DraftAt(levels), std::move(aim)};
}

}  // namespace circa
