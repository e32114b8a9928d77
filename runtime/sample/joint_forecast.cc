#include "runtime/sample/joint_forecast.h"

#include <algorithm>
#include <numeric>

#include "base/paced.h"

namespace circa {

bool JointForecast::Suffices(double level, const std::vector<bool>& is_early, double early_level) {
  for (size_t i = 0; i < groups_.size(); ++i) {
    Checkpoint();
    const double own = i < is_early.size() && is_early[i] ? early_level : level;
    groups_[i].BoundsAt(is_finished_[i]           ? kEstimateLevel
                        : groups_[i].is_retired() ? 0
                                                  : own,
                        bounds_[i]);
    bounds_[i].is_exact = bounds_[i].is_exact || is_finished_[i];
  }
  std::string obstacle = judge_.JointObstacle(bounds_);
  if (obstacle.empty()) return true;
  obstacle_ = std::move(obstacle);
  return false;
}

std::vector<bool> JointForecast::FinishRareGroups(const SampleReader& reader, size_t strata) {
  constexpr double kSmallPart = 1.0 / 16;
  std::vector<size_t> rarest(groups_.size());
  std::iota(rarest.begin(), rarest.end(), 0);
  std::ranges::stable_sort(rarest, {},
                           [&](size_t i) { return *reader.total().Group(groups_[i].slot()); });
  std::vector<bool> finish(strata);
  double room = kSmallPart * reader.unread();
  for (const size_t i : rarest) {
    if (groups_[i].is_retired()) continue;
    Spend(strata);
    double more = 0;
    for (size_t s = 0; s < strata; ++s)
      more += !finish[s] && groups_[i].MayBeIn(s) ? reader.Unread(s) : 0;
    if (more > room) break;
    room -= more;
    is_finished_[i] = true;
    for (size_t s = 0; s < strata; ++s) finish[s] = finish[s] || groups_[i].MayBeIn(s);
  }
  return finish;
}

}  // namespace circa
