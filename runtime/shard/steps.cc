#include "runtime/shard/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "planner/row_limit.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/aggregate/statistics.h"
#include "runtime/route/reference_threads.h"
#include "runtime/shard/draw.h"
#include "runtime/shard/waste.h"

namespace circa::shards {
namespace {

// The first sample of all shards has about this many rows of each group, over the error squared.
constexpr double kRowsPerGroup = 48;
constexpr double kSomeError = 0.05;  // for a budget that names no relative one
constexpr double kFewestRows = 1024;
constexpr double kMostGroups = 2048;
constexpr uint64_t kMostSweptIds = 1 << 20;
// Of the time that a deadline leaves, since nothing stops a step that was predicted wrongly.
constexpr double kShareOfDeadline = 0.4;
// Of a share of rows, for shards whose smallest sample exceeds theirs. The caller checks the total.
constexpr double kSpareRows = 0.1;

class Stepper {
 public:
  Stepper(const Question& question, const Division& division, const QueryPlan& plan,
          const Machine& machine, State& state)
      : question_(question),
        budget_(division.whole.budget),
        shards_(static_cast<double>(division.shards)),
        plan_(plan),
        scan_(*plan.aggregation()),
        machine_(machine),
        model_(budget_.seconds ? machine.speeds : Speeds(), machine.profile),
        threads_(budget_.seconds ? machine.workers.count() : kReferenceThreads),
        state_(state) {}

  bool Take() {
    const auto all = static_cast<double>(scan_.scanned_rows);
    state_.seconds.exact = SecondsFor(plan_.work().exact(), all);
    if (all == 0) return false;
    if (budget_.is_limited()) return KeepToLimits();
    const FirstRound first(state_.seconds.exact, question_.options.round_seconds);
    double rest = all;
    size_t split = 0;
    for (; split < scan_.scanned.size() && all - rest < first.exact_share * all; ++split)
      rest -= static_cast<double>(circa::RowsIn(scan_.table(), scan_.scanned[split]));
    // A shard of a few blocks takes no time at all.
    if (rest < 16 * kFewestRows) return false;
    const std::span<const Piece> pieces = scan_.scanned;
    if (question_.step == Step::kFinish) {
      AnswerExactly(pieces.subspan(split));
      return true;
    }
    if (question_.step == Step::kFirst) AnswerExactly(pieces.first(split));
    state_.has_rest = true;
    state_.seconds.rest = state_.seconds.exact * rest / all;
    SampleForError(split, rest, first.sample_seconds);
    return true;
  }

 private:
  double SecondsFor(const RowWork& rates, double rows) const {
    return model_.On(rates.Predict(rows, plan_.work().density()), threads_).seconds;
  }

  void Spend(const RowWork& rates, const ScanCost& cost) {
    QueryInfo& info = state_.info;
    info.rows_total = scan_.table().rows;
    info.bytes_read += cost.bytes;
    info.joules += model_.On(rates.Of(cost), threads_).joules;
  }

  // The first step adds the segments that the statistics answer.
  void AnswerExactly(std::span<const Piece> pieces) {
    ScanCost cost;
    state_.info.threads = machine_.workers.count();
    machine_.workers.Run(state_.info.threads, [&] {
      Partial partial = AggregatePieces(scan_, pieces, {}, cost).passed;
      if (question_.step == Step::kFirst) AddStatistics(scan_, partial);
      state_.parts = {RowsIn(ExactAnswer(scan_, partial, ResultGroups(scan_, partial), false))};
    });
    for (const Piece& piece : pieces) state_.info.rows_read += circa::RowsIn(scan_.table(), piece);
    Spend(plan_.work().exact(), cost);
  }

  // Draws from the strata from `split` on. Each keeps a weight of its own.
  struct Drawer {
    Drawer(const QueryPlan& query_plan, size_t split, const Question& question)
        : plan(Rest(query_plan, split)),
          reader(plan, RandomAt(question.options.seed, question.shard), nullptr) {}

    static SamplePlan Rest(const QueryPlan& query_plan, size_t split) {
      SamplePlan rest = query_plan.sampling();
      rest.strata.erase(rest.strata.begin(), rest.strata.begin() + static_cast<ptrdiff_t>(split));
      rest.kins.clear();
      return rest;
    }

    // Strata without bounds are read whole if `finishes`.
    Draft DraftAt(double level, bool finishes) const {
      std::vector<bool> finish;
      for (const Stratum& stratum : plan.strata) finish.push_back(finishes && !stratum.is_bounded);
      return reader.DraftRound(level, finish);
    }

    // The greatest level whose draft has at most that many rows, or a tiny one if none has.
    double LevelFor(double rows, bool finishes) const {
      return 1 / LeastLevel(1, 1e12, [&](double weight) {
               return DraftAt(1 / weight, finishes).rows <= rows;
             });
    }

    SamplePlan plan;
    SampleReader reader;
  };

  void Read(Drawer& drawer, const Draft& draft) {
    const RowWork& rates = plan_.sample_work().rows;
    state_.seconds.sample = SecondsFor(rates, draft.rows);
    const int threads = static_cast<int>(std::min<size_t>(
        machine_.workers.count(),
        question_.sweeps ? SIZE_MAX : drawer.reader.StripesFor(draft.rows, draft.strata)));
    state_.info.threads = std::max(state_.info.threads, threads);
    machine_.workers.Run(threads, [&] {
      state_.sample = Draw(drawer.plan, drawer.reader, draft, question_.sweeps);
    });
    state_.info.rows_read += static_cast<uint64_t>(draft.rows);
    Spend(rates, drawer.reader.cost());
  }

  double RowsWithin(double seconds) const {
    constexpr double kManyRows = 1 << 24;
    return seconds / SecondsFor(plan_.sample_work().rows, kManyRows) * kManyRows;
  }

  // The rungs follow from the statistics alone, as the bounds need them to.
  void SampleForError(size_t split, double rest, double most_seconds) {
    const double density = plan_.work().density();
    const double groups = std::max(plan_.work().GroupsAmong(rest * density), 1.0);
    if (groups > kMostGroups || (!scan_.query.keys.empty() && !scan_.grouping.is_packed)) return;
    const double relative = std::max(budget_.error->relative, budget_.error->of_max);
    const double error = relative > 0 ? relative : kSomeError;
    const double passing = kRowsPerGroup * groups / (error * error * shards_);
    // The density is a guess, so a low one may add only rows that cost less than asking again.
    const double wanted =
        std::min(passing / density, 2 * passing + RowsWithin(question_.options.round_seconds / 4));
    Drawer drawer(plan_, split, question_);
    const double fewest = drawer.DraftAt(0, true).rows;
    const double most = RowsWithin(most_seconds);
    if (fewest > most) return;
    const double rows = std::min(std::max({wanted, fewest, kFewestRows}), most);
    const double level = drawer.LevelFor(rows, true) * std::exp2(question_.rung);
    state_.seconds.sweep = scan_.grouping.ids <= kMostSweptIds
                               ? SecondsFor(plan_.sample_work().keys, rest)
                               : kInfinity;
    Read(drawer, drawer.DraftAt(level, true));
  }

  // A limit leaves just one round.
  bool KeepToLimits() {
    const double rows = RowLimit(budget_, scan_.table().rows) / (budget_.row_share ? 1 : shards_);
    const double seconds =
        kShareOfDeadline * (budget_.seconds.value_or(kInfinity) - question_.options.round_seconds);
    const bool rows_fit = static_cast<double>(scan_.scanned_rows) <= rows;
    if (rows_fit && state_.seconds.exact <= seconds) return false;
    Drawer drawer(plan_, 0, question_);
    const double in_time = RowsWithin(std::min(seconds, state_.seconds.exact));
    const double most = std::min(budget_.row_share ? (1 - kSpareRows) * rows : rows, in_time);
    const Draft draft = drawer.DraftAt(drawer.LevelFor(most, false), false);
    if (draft.rows > rows && !budget_.row_share) {
      throw Error(fmt::format(
          "cannot keep to the limit: this shard's part of it is {} rows, and its smallest sample "
          "has {}. Raise the limit",
          std::floor(rows), draft.rows));
    }
    if (draft.rows == static_cast<double>(scan_.scanned_rows)) return false;
    AnswerExactly({});
    state_.has_rest = true;
    state_.info.stopped_by = rows_fit || RowsWithin(seconds) < rows ? "time" : "rows";
    Read(drawer, draft);
    return true;
  }

  const Question& question_;
  const Budget& budget_;
  double shards_;
  const QueryPlan& plan_;
  const AggregatePlan& scan_;
  const Machine& machine_;
  CostModel model_;
  int threads_;
  State& state_;
};

}  // namespace

bool TakeStep(const Question& question, const Division& division, const QueryPlan& plan,
              const Machine& machine, State& state) {
  return Stepper(question, division, plan, machine, state).Take();
}

}  // namespace circa::shards
