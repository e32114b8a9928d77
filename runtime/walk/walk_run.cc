#include "runtime/walk/walk_run.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "circa/error.h"
#include "runtime/procedure/parts.h"
#include "runtime/walk/group_census.h"

namespace circa {
namespace {

constexpr double kFirstWalks = kWalkTile;
constexpr double kGrowth = 4;  // the most that a round adds to the walks before it, as a factor
constexpr size_t kMostGroups = 1 << 16;

// Shares of the exact join's time. Walks go on if they expect to end within the first, and while
// they have taken less than the second. The third is for proving the list of groups.
constexpr double kWinningShare = 0.5;
constexpr double kExploringShare = 0.04;
constexpr double kCountingShare = 0.1;
constexpr double kMostExploringWalks = 1 << 22;

constexpr std::string_view kExactIsBetter = "the exact join is expected to be the better way";

}  // namespace

WalkRun::WalkRun(const WalkedJoin& join, const WalkChoice& choice, const Request& request)
    : join_(join),
      choice_(choice),
      budget_(join.query.budget),
      request_(request),
      model_(request.machine.speeds, request.machine.profile),
      estimator_(join.query, *choice.plan, choice.most_groups),
      walk_seconds_(model_.On(choice.plan->work_per_walk(), 1).seconds),
      reports_(budget_.interval.value_or(0)) {
  const uint64_t rows_total = join.query.relations[join.order.root].table->rows;
  if (const auto rows = Parts(request).Left(budget_, rows_total).rows)
    most_rows_ = static_cast<double>(*rows);
  if (!request.settings.explains)
    request.meter.SetLimits(budget_.seconds.value_or(kInfinity), kInfinity);
}

Work WalkRun::WorkOf(double walks) const {
  Work work = Work().Add(choice_.plan->work_per_walk(), walks);
  const size_t totals = estimator_.total().groups() * (choice_.plan->measures().size() + 1);
  work[Step::kBound] = 24 * static_cast<double>(totals);
  work[Step::kRound] = 2;
  return work;
}

Cost WalkRun::CostOf(double walks) const {
  const size_t stripes = WalkTally::StripesFor(static_cast<uint64_t>(std::min(walks, 0x1p60)));
  const int threads = std::min(static_cast<int>(stripes), request_.machine.workers.count());
  const bool saves_energy = budget_.joules && !budget_.seconds;
  return model_.Cheapest(WorkOf(walks), threads,
                         saves_energy ? Objective::kEnergy : budget_.objective);
}

Work WalkRun::ExactWork() const {
  // The pilot may have missed the heavy walks.
  const double pairs = std::max(choice_.pairs, estimator_.total().pairs());
  return ExactJoinWork(join_.query, join_.order, pairs);
}

Allowance WalkRun::Left() const {
  Allowance left{budget_.seconds.value_or(kInfinity), budget_.joules.value_or(kInfinity),
                 most_rows_ - walks()};
  if (!request_.settings.explains) left.seconds = request_.meter.SecondsLeft();
  for (const PlanStep& step : steps_) left.joules -= step.record.modelled.joules;
  return left;
}

// With room to spare, since these forecasts are rough.
bool WalkRun::Fits(const Work& work, double rows) const {
  const Allowance left = Left().Share(0.3, 0.3, 0.9);
  const Cost cost = model_.On(work, request_.machine.workers.count());
  return cost.seconds <= left.seconds && cost.joules <= left.joules && rows <= left.rows;
}

WalkRun::Room WalkRun::RoomLeft() const {
  constexpr double kReturning = 30e-6;
  const Allowance left = Left();
  Room room{left.rows, "rows"};
  const double in_time = (0.9 * left.seconds - 2 * upkeep_seconds_ - kReturning) / walk_seconds_;
  if (in_time < room.walks) room = {in_time, "time"};
  const auto fits = [&](double walks) { return CostOf(walks).joules <= left.joules * (1 - 1e-9); };
  if (const double in_energy = budget_.joules ? MostThatFit(1e13, fits) : kInfinity;
      in_energy < room.walks)
    room = {in_energy, "energy"};
  return {std::floor(std::max(room.walks, 0.0)), room.limit};
}

void WalkRun::CountGroups(double needed) {
  const Work work = SemiJoinWork(*choice_.plan);
  const double exact = FixedSeconds(ExactWork());
  const bool is_known = join_.counted_groups >= 0;
  const bool pays = FixedSeconds(work) < kCountingShare * exact &&
                    (budget_.is_limited() || FixedSeconds(WorkOf(needed)) < exact);
  // Like an index it is kept for later runs, and only a deadline may depend on that.
  const bool is_in_time = is_known || FixedSeconds(work) < 0.3 * Left().seconds;
  if (!(pays || request_.forced == kWalkPlanName) || !is_in_time) return;
  if (!is_known) join_.counted_groups = MostGroupsBySemiJoins(*choice_.plan);
  estimator_.LimitGroups(join_.counted_groups);
  has_counted_ = true;
}

double WalkRun::Aim() {
  const bool is_forced = request_.forced == kWalkPlanName;
  const bool is_informed = steps_.size() >= 2;
  needed_ = kInfinity;
  if (estimator_.total().groups() > kMostGroups) {
    obstacle_ = "there are too many groups to follow";
    return 0;
  }
  if (!steps_.empty()) {
    auto need = estimator_.Predict();
    if (is_informed && !has_counted_ && !estimator_.is_complete() &&
        (need.all > need.seen || !budget_.error)) {
      CountGroups(need.seen);
      if (estimator_.is_complete() && budget_.error) need = estimator_.Predict();
    }
    needed_ = need.all;
    horizon_ = need.seen;
  }
  const Room room = RoomLeft();
  horizon_ = std::min(horizon_, room.walks);
  // A bet that suits a far horizon is too small to tell how near the goal is.
  horizon_ = std::min(horizon_, 1e4 * walks());
  double count = steps_.empty()
                     ? std::clamp(std::ceil(room.walks / 8), 1.0, kFirstWalks)
                     : std::min(kGrowth * walks(), std::max(1.05 * needed_, walks() / 8));
  if (room.limit == "time") count = std::min(count, room.walks / 2);
  if (request_.settings.streams && budget_.interval && !steps_.empty())
    count = std::min(
        count, std::max((reports_.next() - request_.meter.Elapsed()) / walk_seconds_, kFirstWalks));
  count = std::floor(std::min(count, room.walks));

  // Walks that cannot converge must end even if the exact join would take for ever.
  constexpr double kLongestSeconds = 60;
  const double exact =
      std::clamp(FixedSeconds(ExactWork()), is_forced ? 2.0 : 0.0, kLongestSeconds);
  const bool wins = FixedSeconds(WorkOf(walks() + needed_)) < kWinningShare * exact;
  const bool explores =
      budget_.error && walks() < kMostExploringWalks &&
      (steps_.empty() || FixedSeconds(WorkOf(walks() + count)) < kExploringShare * exact);
  const double pairs = std::max(choice_.pairs, estimator_.total().pairs());
  const bool is_only_way = is_forced ? budget_.is_limited() : !Fits(ExactWork(), pairs);
  if (!is_only_way && !explores && !(wins && needed_ <= room.walks)) obstacle_ = kExactIsBetter;
  // Under a deadline, a last sliver of time is not worth a round.
  const bool is_sliver = room.limit == "time" && count < walks() / 50;
  return obstacle_.empty() && !is_sliver ? count : 0;
}

bool WalkRun::Walk(double count) {
  Meter& meter = request_.meter;
  const Cost cost = CostOf(count);
  const double began = meter.Elapsed();
  if (!steps_.empty()) upkeep_seconds_ = began - walked_at_;
  StepRecord record{.timing = {WorkOf(count), cost.threads}, .modelled = cost};
  std::optional<WalkTally> round;
  meter.Begin({}, std::nullopt);
  try {
    request_.machine.workers.Run(cost.threads, [&] {
      round.emplace(WalkTally::Of(*choice_.plan, RandomAt(request_.settings.seed, 1),
                                  estimator_.total().walks(), static_cast<uint64_t>(count)));
    });
  } catch (const Interrupted&) {
    if (meter.halt() != Halt::kTime) throw;
  } catch (const Error&) {
    obstacle_ = "an expression fails on a walk";
  }
  meter.End();
  walked_at_ = meter.Elapsed();
  record.timing.seconds = walked_at_ - began;
  record.is_finished = round.has_value();
  if (round) {
    walk_seconds_ = record.timing.seconds / count;
    record.rows = count;
    record.scanned = {.rows = round->walks(),
                      .bytes = static_cast<uint64_t>(record.timing.work.stored_bytes())};
    estimator_.Add(*round, horizon_);
  }
  steps_.push_back({std::string(kWalkPlanName), record});
  return record.is_finished;
}

bool WalkRun::IsDue() {
  return request_.settings.streams && steps_.size() >= 2 && reports_.Take(request_.meter.Elapsed());
}

std::optional<Answer> WalkRun::Next() {
  try {
    while (true) {
      const bool was_complete = estimator_.is_complete();
      const double count = Aim();
      // The proof of the list may be all that was missing.
      const bool is_proven = !was_complete && estimator_.is_complete();
      if (auto answer = is_proven ? estimator_.Final() : std::nullopt)
        return Describe(std::move(*answer));
      if (count == 0 || !Walk(count))
        return obstacle_.empty() ? std::optional(Conclude()) : std::nullopt;
      if (auto answer = estimator_.Final()) return Describe(std::move(*answer));
      if (IsDue()) return Describe(estimator_.SoFar());
    }
  } catch (const Error&) {
    obstacle_ = "an expression fails on an estimate";  // only the exact values may raise an error
    return std::nullopt;
  }
}

Answer WalkRun::Conclude() {
  Answer answer = estimator_.SoFar();
  answer.info.is_final = true;
  answer.info.budget_met = !budget_.error && walks() > 0;
  answer.info.stopped_by = request_.meter.halt() == Halt::kTime ? "time" : RoomLeft().limit;
  return Describe(std::move(answer));
}

void WalkRun::Account(QueryInfo& info) const {
  for (const auto& [plan, step] : steps_) {
    info.rounds += step.is_round() ? 1 : 0;
    info.threads = std::max(info.threads, step.timing.threads);
    info.rows_read += step.scanned.rows;
    info.bytes_read += step.scanned.bytes;
    info.round_seconds += step.is_finished ? step.timing.seconds : 0;
    info.joules += step.modelled.joules;
  }
}

Answer WalkRun::Describe(Answer answer) const {
  Account(answer.info);
  answer.info.plan = kWalkPlanName;
  answer.info.rows_total = join_.query.relations[join_.order.root].table->rows;
  answer.info.synopsis_bytes = choice_.plan->bytes();
  return answer;
}

Forecast WalkRun::ExactForecast() const {
  const Work work = ExactWork();
  return {.work = work,
          .cost = model_.On(work, request_.machine.workers.count()),
          .rows = std::max(choice_.pairs, estimator_.total().pairs()),
          .error = 0};
}

PlanVerdict WalkRun::Survey() {
  constexpr size_t kMostRounds = 4;
  double count = Aim();
  while (count > 0 && steps_.size() < kMostRounds && needed_ > 0 && Walk(count)) count = Aim();
  const double more = std::min(needed_, RoomLeft().walks);
  if (needed_ == 0) obstacle_ = {};
  if (obstacle_.empty() && more == kInfinity) obstacle_ = kExactIsBetter;
  PlanVerdict verdict{
      std::string(kWalkPlanName), {obstacle_}, obstacle_.empty(), std::string(obstacle_)};
  if (!verdict.is_chosen) return verdict;
  verdict.guarantee = Guarantee::kProbabilistic;
  verdict.forecast = {.work = WorkOf(walks() + more),
                      .cost = CostOf(walks() + more),
                      .rows = walks() + more,
                      .error = estimator_.ErrorAfter(more)};
  verdict.reason = needed_ <= more ? "the least time among the plans that suffice"
                                   : "the most accurate plan that fits the budget";
  const auto hops = choice_.plan->hops();
  for (const WalkPlan::Hop& hop : hops)
    verdict.reason +=
        (&hop == hops.data() ? "; from " : " to ") + join_.query.relations[hop.relation].name;
  return verdict;
}

}  // namespace circa
