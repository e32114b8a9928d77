// Reads a stored sample: in rounds or, where it holds all the rows that matter, at once.
#include <algorithm>

#include "runtime/route/path.h"
#include "runtime/route/round_fitter.h"
#include "runtime/sample/stored_round.h"

namespace circa {
namespace {

class StoredPath : public Path {
 public:
  StoredPath(Run& run, size_t sample) : run_(run), sample_(sample) {}

  Forecast Predict() override {
    if (const auto obstacle = Obstacle(); !obstacle.empty()) return {obstacle};
    if (source_ == nullptr) Open();
    const Forecast whole = exact_ != nullptr ? exact_->Predict() : Forecast{"it is not whole"};
    const bool scans = Fits(whole, run_.Left());
    const Forecast rounds = PredictRounds(scans ? whole.price : kInfinity);
    is_exact_ = scans &&
                (!Fits(rounds, run_.Left()) || !rounds.meets_target || rounds.price >= whole.price);
    Forecast forecast = is_exact_ ? whole : rounds;
    // Its rounds are over too soon for a stream to wait for them.
    forecast.reports = true;
    return forecast;
  }

  std::optional<Answer> Advance() override {
    if (is_exact_) return exact_->Advance();
    Sampler& sampler = *source_->sampler;
    Job job = Fitter().JobFor(round_->draft);
    job.is_small = !HasPilot();
    const StoredRound round = *std::exchange(round_, std::nullopt);
    if (run_.is_limited() || run_.settings.is_forced)
      sampler.roster().FollowUpTo(std::max(Fitter().MostGroups(), sampler.plan().most_groups));
    std::optional<Answer> answer;
    run_.Perform(job, [&] {
      sampler.Read(round.draft);
      run_.Spend(job.finishing);
      sampler.Weigh(round.aim);
      if (run_.budget.error && sampler.Assess() == Sampler::Progress::kSettled) {
        answer = sampler.Final();
        if (!answer) obstacle_ = "an expression fails on its estimates";
      } else if (run_.is_limited() || run_.settings.is_forced) {
        answer = sampler.SoFarUnlessFailing();
      }
    });
    if (!round.aim.limited_by.empty()) sampler.set_limited_by(round.aim.limited_by);
    if (is_spending_) run_.spender = source_;
    return answer;
  }

 private:
  std::string_view Obstacle() const {
    if (const auto obstacle = run_.plan.ObstacleToSample(sample_); !obstacle.empty())
      return obstacle;
    if (run_.plan.aggregation()->scanned.empty()) return "no row has to be read";
    if (!run_.budget.error && !run_.is_limited() && !run_.settings.is_forced)
      return "the budget covers all rows";
    if (const auto obstacle = run_.ObstacleToCopies(); !obstacle.empty()) return obstacle;
    if (run_.settings.streams && run_.is_limited() && run_.budget.interval)
      return "it gives no interim results";
    return run_.spender != nullptr && run_.spender != source_ ? kSpentElsewhere : "";
  }

  void Open() {
    source_ = &run_.samples.try_emplace(sample_, run_.plan.OnSample(sample_), false).first->second;
    const AggregatePlan& plan = *source_->plan().aggregation();
    const auto is_whole = [&](const Piece& piece) {
      return plan.table().segments[piece.segment]->omitted == 0;
    };
    if (std::ranges::all_of(plan.scanned, is_whole)) exact_ = MakeExactAggregation(run_, *source_);
  }

  bool HasPilot() const { return source_->sampler && source_->sampler->reader().rounds() > 0; }
  RoundFitter Fitter() const { return {run_, *source_, source_->plan().sample_work().rows}; }
  Forecast Foresee(const StoredRound& round) const {
    return run_.Foresee(Fitter().JobFor(round.draft));
  }

  // `rival` is the price of scanning the sample.
  Forecast PredictRounds(double rival) {
    if (!obstacle_.empty()) return {obstacle_};
    if (const auto obstacle = ObstacleToBounds(run_, *source_); !obstacle.empty())
      return {obstacle};
    if (run_.budget.confidence >= 1) return {"CONFIDENCE 100% needs sure bounds"};
    if (!HasPilot()) return PredictPilot(rival);
    if (run_.budget.error && Judge::CanJudge(run_.plan.query())) {
      if (!round_ || is_spending_) round_ = StoredRounds(*source_->sampler).Budgeted();
      is_spending_ = false;
      Forecast forecast = Foresee(*round_);
      forecast.meets_target = true;
      forecast.is_tentative = round_->aim.is_exploring;
      forecast.error = run_.settings.explains ? source_->sampler->ErrorAt(round_->aim.own_horizons)
                                              : run_.budget.error->relative;
      const Allowance room =
          run_.Left().Share(0.8, 0.9, 1).Share(1, 1, round_->aim.is_exploring ? 0.25 : 1);
      if (!round_->aim.gives_up && round_->draft.rows > 0 && Fits(forecast, room)) return forecast;
    }
    if (run_.is_limited() || run_.settings.is_forced) return PredictSpending();
    return {source_->sampler->HasTooManyGroups() ? "there are too many groups to follow"
                                                 : "it has too few rows for this error"};
  }

  Forecast PredictPilot(double rival) {
    // A pilot that leads nowhere must not show in the time of the scan that follows it.
    constexpr double kMostShare = 1.0 / 10;
    if (!source_->sampler) {
      source_->sampler.emplace(source_->plan().sampling(), run_.settings.seed, nullptr,
                               run_.RiskShare());
      round_ = StoredRounds(*source_->sampler).Pilot();
    }
    Forecast forecast = Foresee(*round_);
    const Draft& draft = round_->draft;
    if (!Fitter().Fits(draft.rows, draft.strata, run_.Left().Share(0.4, 0.4, 0.5)))
      return {"the budget is too small for its strata"};
    const AggregateWork& work = run_.plan.work();
    const auto all = static_cast<double>(run_.plan.aggregation()->scanned_rows);
    rival =
        std::min(rival / 2, kMostShare * run_.PriceOf(work.exact().Predict(all, work.density())));
    if (forecast.price > rival && !run_.is_limited() && !run_.settings.is_forced)
      return {"there are too few rows for bounds to pay"};
    forecast.error = 0;
    forecast.meets_target = run_.budget.error.has_value();
    forecast.is_tentative = true;
    return forecast;
  }

  // One round, of the largest member of the family that fits.
  Forecast PredictSpending() {
    if (run_.spender != nullptr) return {"no further round fits the budget"};
    const StoredRounds rounds(*source_->sampler);
    const Allowance room = run_.Left().Share(0.7, 0.85, 1);
    const double cap = MostThatFit(
        0x1p60, [&](double tried) { return Fits(Foresee(rounds.Capped(tried)), room); });
    round_ = rounds.Capped(cap);
    is_spending_ = true;
    if (cap == 0 || round_->draft.rows == 0) return {"no further round fits the budget"};
    Forecast forecast = Foresee(*round_);
    forecast.error = source_->sampler->ErrorAt(round_->aim.own_horizons);
    return forecast;
  }

  Run& run_;
  size_t sample_;
  TableCopy* source_ = nullptr;
  std::unique_ptr<Path> exact_;  // null unless all bins that may matter are whole
  std::string_view obstacle_;    // to further rounds
  // The next step.
  bool is_exact_ = false;
  bool is_spending_ = false;
  std::optional<StoredRound> round_;
};

}  // namespace

std::unique_ptr<Path> MakeStoredPath(Run& run, size_t sample) {
  return std::make_unique<StoredPath>(run, sample);
}

}  // namespace circa
