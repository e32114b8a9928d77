// Reads random rows in rounds, until the error budget is met or a limit leaves room for no more.
#include <algorithm>

#include "circa/error.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/route/path.h"
#include "runtime/route/round_fitter.h"

namespace circa {
namespace {

// The first round may yet give way to an exact scan.
constexpr size_t kMostFirstGroups = 4096;

constexpr std::string_view kOutdone = "a stored sample is more promising";

class SamplePath : public Path {
 public:
  // A coarse one takes over after the first round, and reads only the top planes of its rows.
  SamplePath(Run& run, TableCopy& source, bool is_coarse)
      : run_(run), source_(source), is_coarse_(is_coarse) {}

  Forecast Predict() override {
    if (const auto obstacle = Obstacle(); !obstacle.empty()) return {obstacle};
    needs_sweep_ =
        needs_sweep_ && Fits(run_.Foresee(Fitter().SweepJob()), run_.Left().Share(0.8, 0.95, 1));
    Forecast forecast = !HasPilot()    ? PredictPilot()
                        : needs_sweep_ ? PredictSweep()
                                       : PredictRounds();
    forecast.reports = true;
    return forecast;
  }

  std::optional<Answer> Advance() override try {
    if (!HasPilot()) return ReadPilot();
    if (needs_sweep_) return Sweep();
    if (is_coarse_ && reader().level() == nullptr) {
      reader().Coarsen(source_.plan().precisions(true).plan.levels[*precision_]);
      wish_.reset();
      return std::nullopt;
    }
    return ReadRound(false);
  } catch (const Error&) {
    if (!source_.is_approximate()) throw;
    obstacle_ = kFailsOnDamage;
    return std::nullopt;
  }

 private:
  const AggregatePlan& plan() const { return *source_.plan().aggregation(); }
  SampleReader& reader() const { return source_.sampler->reader(); }
  bool HasPilot() const { return source_.sampler && reader().rounds() > 0; }
  const RowWork& Rates() const {
    return precision_ ? source_.plan().precisions(true).rates[*precision_]
                      : source_.plan().sample_work().rows;
  }

  RoundFitter Fitter() const { return {run_, source_, Rates()}; }

  std::string_view Obstacle() const {
    constexpr uint64_t kFewestRows = 1 << 16;
    if (!obstacle_.empty()) return obstacle_;
    if (const auto obstacle = ObstacleToBounds(run_, source_); !obstacle.empty()) return obstacle;
    if (run_.spender != nullptr && run_.spender != &source_) return kSpentElsewhere;
    if (run_.budget.confidence >= 1 && !run_.is_limited())
      return "CONFIDENCE 100% needs sure bounds";
    if (HasPilot() && !is_coarse_ && !source_.is_approximate() && reader().level() != nullptr)
      return "its rounds dropped planes";
    if (is_coarse_ && run_.budget.method != Method::kDefault) return "METHOD reads all planes";
    if (is_coarse_ && !plan().measures.exact.distincts.empty()) return kNeedsAllPlanes;
    if (run_.settings.is_forced) return {};
    if (!run_.is_limited() && !run_.settings.streams && !SampleMayCount(plan()))
      return "no sample can bound a distinct count of so many values";
    // With groups, a pilot may read all the heads, which takes longer than that sample's answer.
    if (!HasPilot() && run_.stored_outlook.meets_target && !plan().query.keys.empty())
      return kOutdone;
    if (plan().scanned_rows < kFewestRows && !run_.is_limited())
      return "there are too few rows for bounds to pay";
    if (is_coarse_ && (!HasPilot() || (reader().rounds() > 1 && reader().level() == nullptr)))
      return "only a plain sample's first round can call for it";
    return {};
  }

  Forecast PredictPilot() const {
    const AggregateWork& work = source_.plan().work();
    const double rows =
        std::min({static_cast<double>(plan().scanned_rows), run_.Left().rows, 2.0 * kBlockRows});
    Job job{&work.exact(), rows, work.density()};
    job.upkeep[Step::kRound] = 1;
    job.is_small = true;
    Forecast forecast = run_.Foresee(job);
    forecast.error = 0;
    forecast.meets_target = run_.budget.error || !run_.is_limited();
    forecast.is_tentative = true;
    return forecast;
  }

  std::optional<Answer> ReadPilot() {
    const SamplePlan& sample = source_.plan().sampling();
    if (!sample.IsMostlyBounded() && !run_.is_limited() && !run_.settings.is_forced) {
      obstacle_ = "the statistics give no range for an argument";
      return std::nullopt;
    }
    const double share = plan().measures.exact.distincts.empty() ? 1 : 1 - kRiskOfSketches;
    source_.sampler.emplace(sample, run_.settings.seed, source_.plan().damage(),
                            share * run_.RiskShare());
    const RoundFitter fitter = Fitter();
    if (run_.is_limited())
      source_.sampler->roster().FollowUpTo(std::min(fitter.MostGroups(), kMostFirstGroups));
    aim_ = PilotRound(sample);
    const bool has_groups = !plan().query.keys.empty();
    if (has_groups && !run_.is_limited() && run_.budget.method == Method::kDefault &&
        !std::exchange(has_probed_, true)) {
      draft_ = fitter.Probe(PossibleGroups());
      if (draft_.rows > 0) return ReadRound(true, true);
    }
    const bool is_only_round = fitter.FitPilot(aim_, draft_);
    // It would only list the groups, and leave nothing for the round that narrows their bounds.
    if (is_only_round && has_groups && run_.stored_outlook.can_go_on) {
      obstacle_ = kOutdone;
      return std::nullopt;
    }
    if (draft_.rows == 0) {
      if (!run_.Relax()) obstacle_ = "not even one block fits the budget";
      return std::nullopt;
    }
    // Without groups, the bounds of the statistics can stand in for a pilot.
    if (is_only_round && !has_groups) {
      if (!run_.samples.empty()) run_.spender = &source_;
      source_.sampler->Read({});
      source_.sampler->Weigh(aim_);
    }
    return ReadRound(true);
  }

  double PossibleGroups() const { return source_.plan().work().GroupsAmong(kInfinity); }

  bool KnowsEveryGroup() const {
    constexpr uint64_t kFewestRows = 32;
    const Partial& total = reader().total();
    double known = 0;
    for (size_t slot = 0; slot < total.slots(); ++slot)
      known += *total.Group(slot) >= kFewestRows ? 1 : 0;
    return known >= PossibleGroups();
  }

  // What the error budget asks for, if a sample is expected to meet it.
  const NextRound* Wish() {
    if (!run_.budget.error || run_.budget.confidence >= 1 || !Judge::CanJudge(plan().query))
      return nullptr;
    if (!wish_) wish_ = source_.sampler->Aim(Fitter().Costs());
    return wish_->gives_up ? nullptr : &*wish_;
  }

  Forecast PredictRounds() {
    if (is_coarse_ && !precision_ && !ChoosePrecision()) return {obstacle_};
    const RoundFitter fitter = Fitter();
    if (const NextRound* wish = Wish()) {
      if (wish->is_exploring && run_.stored_outlook.meets_target) return {kOutdone};
      const Forecast forecast = PredictWish(*wish, fitter);
      if (Fits(forecast, run_.Left().Share(0.8, 0.9, 1)) && draft_.rows > 0) return forecast;
    }
    if (run_.is_limited() || (run_.settings.streams && run_.budget.interval))
      return PredictSpending(fitter);

    aim_ = GrowingRound(source_.sampler->plan(), reader());
    const bool grows = run_.settings.streams && !aim_.gives_up &&
                       !source_.sampler->HasTooManyGroups() &&
                       !source_.sampler->roster().has_untracked();
    if (!grows && !run_.settings.is_forced) {
      return {source_.sampler->HasTooManyGroups() ? "there are too many groups to follow"
                                                  : "it would cost more than reading all rows"};
    }
    draft_ = reader().DraftRound(aim_.level, Unbounded());
    Forecast forecast = run_.Foresee(fitter.JobFor(draft_));
    if (!run_.settings.is_forced && !IsWorthShowing(forecast))
      return {"further estimates would delay the answer"};
    forecast.meets_target = forecast.is_tentative = true;
    return forecast;
  }

  // Whether a stream can afford a round that only shows progress. The exact scan keeps the round's
  // rows, so the loss is what it costs beyond scanning them. The first estimates are always shown.
  bool IsWorthShowing(const Forecast& round) const {
    constexpr double kShareOfExact = 0.15;
    // Each round is three times the one before, so all together lose half as much again as the
    // last.
    constexpr double kWithEarlierRounds = 1.5;
    constexpr double kFewRows = 1 << 14;
    if (reader().rounds() == 1 || round.rows <= kFewRows) return true;
    const AggregateWork& work = source_.plan().work();
    const auto scan = [&](double rows) {
      return run_.PriceOf(work.exact().Predict(rows, reader().first_density()));
    };
    return kWithEarlierRounds * (run_.PriceOf(round.work) - scan(round.rows)) <=
           kShareOfExact * scan(static_cast<double>(plan().scanned_rows));
  }

  // Strata that no sample can bound are read whole.
  std::vector<bool> Unbounded() const {
    std::vector<bool> finish;
    for (const Stratum& stratum : source_.sampler->plan().strata)
      finish.push_back(!stratum.is_bounded);
    return finish;
  }

  Forecast PredictWish(const NextRound& wish, const RoundFitter& fitter) {
    aim_ = wish;
    for (size_t i = 0; i < aim_.finish.size(); ++i)
      aim_.finish[i] = aim_.finish[i] || !source_.sampler->plan().strata[i].is_bounded;
    const Draft wanted = reader().DraftRound(aim_.level, aim_.finish);
    draft_ = run_.is_limited() || run_.pause < kInfinity ? fitter.FitRound(aim_.level, aim_.finish)
                                                         : wanted;
    if (draft_.strata < wanted.strata) draft_ = {};

    // A coarser precision takes about a tenth more rows.
    const double more = is_coarse_ && reader().level() == nullptr ? 1.09 : 1;
    Job job = fitter.JobFor(std::max(wish.rows * more, wanted.rows), wanted.strata);
    if (wish.rows > 0) job.density = wish.passed / wish.rows;
    job.upkeep.Add(source_.plan().sample_work().keys.Predict(wish.swept, 0));
    if (wish.swept > 0)
      job.stripes = std::max(job.stripes, reader().StripesFor(wish.swept, wanted.strata));
    Forecast forecast = run_.Foresee(job);
    const ErrorBudget& budget = *run_.budget.error;
    forecast.error =
        run_.settings.explains ? source_.sampler->ErrorAt(wish.horizon) : budget.relative;
    forecast.meets_target = true;
    forecast.is_tentative = wish.is_exploring;
    return forecast;
  }

  Forecast PredictSpending(const RoundFitter& fitter) {
    // Its forecast would say nothing of the groups that it has not seen.
    if (run_.stored_outlook.can_go_on && !source_.sampler->roster().is_complete() &&
        run_.spender == nullptr)
      return {"a stored sample reaches more groups"};
    Allowance all = fitter.Room().Share(0.9, 0.95, 1);
    const double rows = fitter.MostRows(all);
    const auto read = static_cast<double>(reader().cost().rows);
    // Without a limit, the bets aim at the next few reports.
    if (!run_.is_limited()) all.seconds = std::max(*run_.budget.interval, 1e-4) * reader().rounds();
    aim_ = {.horizon = fitter.HorizonFor(run_.is_limited() ? rows : fitter.MostRows(all))};
    draft_ = fitter.FitRound(std::min(fitter.LevelFor(rows), 2 * SampleReader::kLargestLevel),
                             Unbounded());
    // A round that misses strata cannot narrow what a full one has found.
    const bool is_partial = draft_.strata < fitter.Least().strata;
    if (draft_.rows == 0 ||
        (run_.is_limited() && rows <= std::min(read / 32, reader().unread() - 1)) ||
        (is_partial && reader().untouched() == 0 && reader().rounds() > 1))
      return {"no further round fits the budget"};
    Forecast forecast = run_.Foresee(fitter.JobFor(std::max(rows, draft_.rows), draft_.strata));
    if (!Fits(forecast, run_.Left())) forecast = run_.Foresee(fitter.JobFor(draft_));
    forecast.error =
        source_.sampler->ErrorAt(aim_.horizon, run_.settings.explains ? SIZE_MAX : 16) *
        (is_coarse_ ? 1.04 : 1);
    forecast.meets_target = !run_.is_limited();
    if (forecast.meets_target)
      forecast.price = kInfinity;  // an exact scan that is soon over beats it
    return forecast;
  }

  // The coarsest precision whose drift takes little of the error.
  bool ChoosePrecision() {
    constexpr double kFewestRows = 1 << 16;
    const bool is_forced = run_.settings.is_forced;
    const NextRound* wish = Wish();
    const RoundFitter fitter = Fitter();
    const auto least = static_cast<double>(reader().strata_left() * kBlockRows);
    const double rows = wish != nullptr     ? std::max(wish->rows, least)
                        : run_.uses_clock() ? fitter.MostRows(run_.Left()) / 4
                                            : 0;
    // A sample that may yet give up would have to read its rows again.
    const bool may_finish =
        wish != nullptr && (wish->is_exploring || std::ranges::count(wish->finish, true) > 0);
    obstacle_ = "the sample is too small to gain from fewer planes";
    if (!is_forced && (may_finish || rows < kFewestRows || run_.budget.confidence >= 1))
      return false;
    const double error =
        wish != nullptr
            ? 0
            : source_.sampler->ErrorAt(fitter.HorizonFor(std::max(4 * rows, kFewestRows)), 16);
    const std::vector<PrecisionLevel>& levels = source_.plan().precisions(true).plan.levels;
    for (size_t i = 0; i < levels.size() && !precision_; ++i) {
      const bool is_last = is_forced && i + 1 == levels.size();
      if (is_last || source_.sampler->Tolerates(levels[i], error)) precision_ = i;
    }
    obstacle_ = precision_ ? "" : "no column has enough planes to spare";
    return precision_.has_value();
  }

  // A probe that leaves a group in doubt is dropped, and a pilot over all strata starts afresh.
  std::optional<Answer> ReadRound(bool is_first, bool is_probe = false) {
    Sampler& sampler = *source_.sampler;
    Job job = Fitter().JobFor(draft_);
    job.is_small = is_first;
    if (run_.is_limited() && !is_first) sampler.roster().FollowUpTo(Fitter().MostGroups());
    if (!is_first && aim_.finish.empty() && !run_.samples.empty()) run_.spender = &source_;
    wish_.reset();
    std::optional<Answer> answer;
    bool is_dropped = false;
    run_.Perform(job, [&] {
      sampler.Read(draft_);
      is_dropped = is_probe && !KnowsEveryGroup();
      if (is_dropped) return;
      if (reader().unread() == 0) {
        obstacle_ = "it has read all rows";
        if (run_.settings.is_forced && !source_.is_approximate()) answer = Exactly();
        if (!source_.is_approximate()) return;
      }
      if (!run_.is_limited() && sampler.HasTooManyGroups()) return;
      run_.Spend(job.finishing);
      sampler.Weigh(aim_);
      const auto progress = run_.budget.error ? sampler.Assess() : Sampler::Progress::kOpen;
      needs_sweep_ = progress == Sampler::Progress::kNeedsSweep && !aim_.dismisses_others &&
                     run_.most_rows() == kInfinity;
      if (progress == Sampler::Progress::kSettled) {
        answer = Final();
      } else if (run_.is_limited() || run_.settings.is_forced ||
                 (run_.settings.streams && !is_first)) {
        answer = sampler.SoFarUnlessFailing();
      }
    });
    if (is_dropped) source_.sampler.reset();
    return answer;
  }

  Answer Exactly() {
    const Partial all = reader().Finish();
    Answer answer = ExactAnswer(plan(), all, ResultGroups(plan(), all), true);
    answer.info.rows_read = plan().scanned_rows;
    return answer;
  }

  std::optional<Answer> Final() {
    std::optional<Answer> answer = source_.sampler->Final();
    obstacle_ = answer ? "" : "an expression fails on its estimates";
    return answer;
  }

  Forecast PredictSweep() {
    Forecast forecast = run_.Foresee(Fitter().SweepJob());
    forecast.error = source_.sampler->ErrorAt(0);
    forecast.meets_target = true;
    return forecast;
  }

  std::optional<Answer> Sweep() {
    std::optional<Answer> answer;
    run_.Perform(Fitter().SweepJob(), [&] {
      source_.sampler->Sweep();
      answer = Final();
    });
    return answer;
  }

  Run& run_;
  TableCopy& source_;
  bool is_coarse_;
  std::string_view obstacle_;
  std::optional<size_t> precision_;

  std::optional<NextRound> wish_;
  bool needs_sweep_ = false;
  bool has_probed_ = false;
  // The next round.
  NextRound aim_;
  Draft draft_;
};

}  // namespace

std::unique_ptr<Path> MakeSamplePath(Run& run, TableCopy& source, bool is_coarse) {
  return std::make_unique<SamplePath>(run, source, is_coarse);
}

}  // namespace circa
