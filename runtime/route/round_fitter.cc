#include "runtime/route/round_fitter.h"

#include <algorithm>
#include <ranges>

namespace circa {
namespace {

// Of a pilot. More strata would tell little more of a mean, though they may of the groups.
constexpr double kEnoughRows = 32 * kBlockRows;

// Following a group through a round, beyond each stratum's part, in Step::kBound.
double BoundsPerGroup(const SamplePlan& plan) {
  return 40 + 25 * static_cast<double>(plan.of_aggregate.size()) +
         static_cast<double>(ExpectedPools(plan) * std::max<size_t>(plan.totals.size(), 1));
}

// Of weighing one value that passes, as a quantile does.
Work PerValue(const AggregatePlan& plan) {
  Work work;
  work[Step::kResultValue] = 4 * static_cast<double>(plan.measures.exact.lists);
  return work;
}

template <typename Test>
double Largest(double most, const Test& fits) {
  constexpr double kUnit = 1e-12;
  return std::max(MostThatFit(most / kUnit, [&](double units) { return fits(units * kUnit); }),
                  1.0) *
         kUnit;
}

}  // namespace

RoundFitter::RoundFitter(Run& run, TableCopy& source, const RowWork& rates)
    : run_(run),
      source_(source),
      rates_(rates),
      plan_(source_.sampler->plan()),
      reader_(source_.sampler->reader()),
      strata_(static_cast<double>(reader_.strata_left())),
      density_(reader_.rounds() > 0 ? reader_.Density() : source_.plan().work().density()),
      most_groups_(static_cast<double>(MostGroups())) {}

size_t RoundFitter::MostGroups() const {
  // Under a budget of rows alone, a result that lists its groups is worth some time.
  constexpr double kAlways = 2048;
  constexpr double kMostCells = 1 << 24;
  constexpr double kShareOfRound = 0.2;
  if (!run_.is_limited() || plan_.plan.query.keys.empty()) return plan_.most_groups;
  Job one;
  one.finishing[Step::kBound] = BoundsPerGroup(plan_);
  const Cost cost = run_.Foresee(one).cost;
  double most = kMostCells / static_cast<double>(plan_.strata.size() + 128);
  if (run_.budget.seconds) {
    // More groups than stay in the cache take several times as long, and so does freeing them.
    const double cached = kShareOfRound * *run_.budget.seconds / cost.seconds;
    most = std::min({most, cached, kAlways + cached / 8});
  }
  if (run_.budget.joules && cost.joules > 0)
    most = std::min(most, kShareOfRound * *run_.budget.joules / cost.joules);
  if (!run_.uses_clock()) {
    const Work exact = source_.plan().work().exact().Predict(
        static_cast<double>(plan_.plan.scanned_rows), source_.plan().work().density());
    most = std::min(
        most, std::max(kAlways, kShareOfRound * run_.PriceOf(exact) / run_.PriceOf(one.finishing)));
  }
  return static_cast<size_t>(std::max(most, 16.0));
}

Job RoundFitter::JobAt(double density, double rows, double strata) const {
  const AggregateWork& work = source_.plan().work();
  const auto groups_among = [&](double passed) {
    const double expected = reader_.groups() > kTileRows / 4 && !plan_.plan.grouping.is_packed
                                ? GroupsSeen(std::min(reader_.ImpliedGroups(), 1e15), passed)
                                : work.GroupsAmong(passed);
    const auto seen = static_cast<double>(reader_.groups());
    const auto among = static_cast<double>(reader_.cost().passed);
    // Groups that have each been seen many times are about all that there are.
    if (16 * seen < among) return std::min(expected, 1.5 * seen);
    // However skewed they are, new ones turn up no faster than they have so far.
    return among > 0 ? std::min(expected, seen * std::max(passed / among, 1.0)) : expected;
  };
  const double passed = rows * density;
  const double groups = groups_among(static_cast<double>(reader_.cost().passed) + passed);
  Job job{&rates_, rows, density, reader_.StripesFor(rows, strata)};
  const double states = std::min(strata, static_cast<double>(ExpectedPools(plan_))) +
                        static_cast<double>(job.stripes);
  job.upkeep[Step::kRound] = job.finishing[Step::kRound] = 1;
  job.upkeep[Step::kWake] = 1;
  job.upkeep[Step::kPiece] = (strata + states) / 2;
  job.merging[Step::kMergedGroup] = 4 * (groups + states * groups_among(passed / states));
  // So many groups are hashed, in memory that is new.
  if (groups > kTileRows) job.merging[Step::kMergedGroup] *= 6;
  job.finishing.Add(PerValue(plan_.plan), passed);
  job.finishing[Step::kBound] = (std::min(groups, most_groups_) + 1) * BoundsPerGroup(plan_);
  // Only a limit counts the resampling. Otherwise an exact scan would nearly always be chosen.
  if (run_.budget.method == Method::kBootstrap && run_.uses_clock()) {
    constexpr double kBoundsPerResampling = 32'000;
    const auto values = static_cast<double>(plan_.of_aggregate.size());
    job.finishing[Step::kBound] +=
        kBoundsPerResampling * values * std::max(std::min(groups, most_groups_), 1.0);
    job.finishing[Step::kResultValue] +=
        values * (8 * passed + 2 * static_cast<double>(reader_.cost().passed));
  }
  return job;
}

bool RoundFitter::Fits(double rows, double strata, const Allowance& allowance) const {
  if (allowance.seconds == kInfinity && allowance.joules == kInfinity)
    return rows <= allowance.rows;
  const auto fits = [&](double density, const Allowance& room) {
    Job job = JobAt(density, rows, strata);
    job.is_small = reader_.rounds() == 0;
    return circa::Fits(run_.Foresee(job), room);
  };
  if (!fits(density_, allowance)) return false;
  // Until a round has counted it, the density is a guess, and a round that overruns is lost.
  return reader_.rounds() > 0 || allowance.joules == kInfinity ||
         fits(1, {kInfinity, allowance.joules, kInfinity});
}

double RoundFitter::MostRows(const Allowance& allowance) const {
  return MostThatFit(std::min(reader_.unread(), allowance.rows), [&](double rows) {
    return Fits(rows, std::min(strata_, std::ceil(rows / kBlockRows)), allowance);
  });
}

double RoundFitter::LevelFor(double rows) const {
  return Largest(1, [&](double level) { return reader_.RowsAt(level) <= rows; });
}

double RoundFitter::HorizonFor(double rows) const {
  return Largest(8, [&](double horizon) { return reader_.RowsToReach(horizon) <= rows; });
}

const Draft& RoundFitter::Least() const {
  if (!least_) least_ = reader_.DraftRound(0, {});
  return *least_;
}

Draft RoundFitter::Fit(double level, const std::vector<bool>& finish,
                       const Allowance& allowance) const {
  Draft draft = reader_.DraftRound(level, finish);
  const auto fits = [&] { return Fits(draft.rows, draft.strata, allowance); };
  if (fits()) return draft;
  const double rows = MostRows(allowance);
  if (Least().rows > rows) return CutTo(rows, Least());
  // Strata give whole blocks, so a draft comes out larger than its level says.
  double asked = std::min(rows, reader_.RowsAt(level));
  for (int attempt = 0; attempt < 6 && asked > 0; ++attempt) {
    draft = reader_.DraftRound(LevelFor(asked), {});
    if (draft.rows <= rows) break;
    asked -= std::max(draft.rows - rows, asked / 8 * attempt);
  }
  return draft.rows > rows ? Least() : draft;
}

Draft RoundFitter::CutTo(double rows, Draft draft) const {
  for (const size_t stratum : plan_.by_priority | std::views::reverse) {
    if (draft.rows <= rows) break;
    reader_.LeaveOut(stratum, draft);
  }
  return draft;
}

bool RoundFitter::FitPilot(NextRound& aim, Draft& draft) const {
  const Allowance left = run_.Left();
  Allowance room = left.Share(0.25, 0.125, 0.125);
  if (plan_.plan.query.keys.empty() || run_.is_limited())
    room.rows = std::min(room.rows, kEnoughRows);
  const auto leaves_a_round = [&] {
    draft = Fit(aim.level, {}, room);
    return draft.rows > 0 && left.rows - draft.rows >= 0.5 * Least().rows;
  };
  if (leaves_a_round()) return false;
  // The round that finds a group cannot narrow its bounds, so a second is worth a dear first.
  if (!plan_.plan.query.keys.empty()) {
    room.joules = 0.4 * left.joules;
    room.rows = std::max(room.rows, std::min<double>(kBlockRows, left.rows / 3));
    if (leaves_a_round()) return false;
  }
  room = left.Share(0.7, 0.7, 1);
  aim.horizon = LevelFor(MostRows(room));
  draft = Fit(aim.horizon, {}, room);
  return true;
}

Draft RoundFitter::Probe(double groups) const {
  constexpr double kRowsPerGroup = 4 * kBlockRows;
  const double rows = std::max(kEnoughRows, kRowsPerGroup * groups);
  return 2 * rows <= strata_ * kBlockRows ? CutTo(rows, Least()) : Draft{};
}

RoundCosts RoundFitter::Costs() const {
  const AggregateWork& work = source_.plan().work();
  const double exact = run_.PriceOf(work.exact().Predict(1, reader_.first_density()));
  RoundCosts costs{run_.PriceOf(rates_.Predict(1, 0)) / exact,
                   run_.PriceOf(Work(rates_.per_passed).Add(PerValue(plan_.plan))) / exact,
                   run_.PriceOf(source_.plan().sample_work().keys.Predict(1, 0)) / exact};
  if (run_.most_rows() < kInfinity) costs.per_swept = kInfinity;
  if (run_.settings.is_forced) costs.affordable = 100 * costs.Ratio(1);
  return costs;
}

// All that the limits leave for rounds. A budget of rows does not buy more than an exact scan's
// time.
Allowance RoundFitter::Room() const {
  Allowance left = run_.Left();
  if (left.rows < kInfinity && !run_.settings.is_forced) {
    const double equal =
        static_cast<double>(plan_.plan.scanned_rows) / Costs().Ratio(reader_.first_density());
    left.rows = std::min(left.rows, equal - static_cast<double>(reader_.cost().rows));
  }
  return left;
}

// A round is lost if it overruns, so it takes a large part of the room only once the rounds
// before it have found the pace, the variances and the groups.
Draft RoundFitter::FitRound(double level, const std::vector<bool>& finish) const {
  const Allowance left = Room();
  Allowance room = left.Share(0.72, 0.9, 1);
  const Forecast least = run_.Foresee(JobFor(Least()));
  // The first round's few strata may show too few of the rows that pass.
  if (reader_.rounds() == 1 && least.cost.joules < 0.3 * left.joules)
    room.joules = 0.55 * left.joules;
  // No other round could use what this one leaves.
  if (least.cost.seconds > 0.2 * left.seconds) room.seconds = 0.86 * left.seconds;
  const auto read = static_cast<double>(reader_.cost().rows);
  const Allowance early = left.Share(0.22, 0.2, 0.2);
  if (reader_.rounds() == 1 && circa::Fits(least, early) && 16 * read < MostRows(room)) {
    room = early;
  }
  // While most rows bring a new group, the state outgrows one cache after another.
  if (run_.budget.seconds && reader_.groups() > kTileRows / 4 &&
      4 * reader_.groups() > reader_.cost().passed) {
    room = room.Share(0.6, 1, 1);
    room.rows = std::min(room.rows, std::max(6 * read, Least().rows));
  }
  if (run_.pause < room.seconds) {
    const double pause = reader_.rounds() == 1 ? run_.pause / 4 : run_.pause * 0.9;
    room.seconds = std::min(room.seconds, std::max(pause, 1.1 * least.cost.seconds));
  }
  return Fit(level, finish, room);
}

Job RoundFitter::SweepJob() const {
  const double rows = reader_.unread();
  Job job{&source_.plan().sample_work().rows, 0, 0,
          StripesFor(plan_.plan, static_cast<uint64_t>(rows), SIZE_MAX),
          source_.plan().work().Upkeep(0)};
  double open = 0;
  for (size_t i = 0; i < plan_.strata.size(); ++i)
    open += source_.sampler->roster().open_strata()[i] ? reader_.Unread(i) : 0;
  // The scan counts the bytes of the keys, but not their rows.
  job.upkeep.Add(source_.plan().sample_work().keys.per_row, open);
  job.finishing[source_.plan().sample_work().keys.byte] =
      open * source_.plan().sample_work().keys.bytes_per_row;
  job.is_small = true;
  return job;
}

}  // namespace circa
