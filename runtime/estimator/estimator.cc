// Builds each value from totals, judges it by the budget, and sizes the rounds.
#include "circa/estimator.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "base/random.h"
#include "runtime/estimator/checks.h"
#include "runtime/estimator/total.h"
#include "runtime/sample/next_round.h"
#include "stats/tolerance.h"

namespace circa::estimator {
namespace {

constexpr double kPilotRows = 2048;
constexpr double kPilotRowsPerGroup = 128;
// A round takes between these multiples of the rows read before it. The least bounds the number of
// rounds, and the most the harm of a forecast from few rows.
constexpr double kLeastGrowth = 0.25;
constexpr double kMostGrowth = 16;
constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

// The squares of larger or smaller numbers overflow or vanish.
bool IsUsable(Bounds range) {
  return range.Magnitude() == 0 || (range.Magnitude() > 1e-100 && range.Magnitude() < 1e100);
}

double RowsOf(std::span<const Step> steps) {
  return std::transform_reduce(steps.begin(), steps.end(), 0.0, std::plus(),
                               [](const Step& step) { return step.rows; });
}

// Tells the states of this design from those of other queries, and of other strata.
uint64_t StampOf(const Design& design) {
  uint64_t stamp = Mix(Mix(design.query) + design.strata.size());
  for (const Stratum& stratum : design.strata) {
    stamp = Mix(stamp + stratum.rows);
    for (const auto [lo, hi] : stratum.ranges)
      stamp = Mix(Mix(stamp + std::bit_cast<uint64_t>(lo)) + std::bit_cast<uint64_t>(hi));
  }
  return stamp;
}

// One measure of one group.
struct Tracked {
  std::optional<Total> count;
  std::optional<Total> sum;
};

}  // namespace

class Estimator::State {
 public:
  explicit State(Design wanted)
      : design(std::move(wanted)),
        read(design.strata.size()),
        ones_(read.size(), Bounds::Point(1)) {
    const size_t values = RoundState(0, 0, design.groups, design.measures).cell_count();
    CheckDesign(design);
    ListRanges();
    const auto means = std::ranges::count(design.measures, Measure::kMean);
    const double totals = static_cast<double>(values) + static_cast<double>(design.groups * means);
    const double alpha = (1 - design.confidence) / (2 * totals);
    tracked_.resize(values);
    for (size_t i = 0; i < values; ++i) {
      const Measure measure = design.measures[i % width()];
      if (measure != Measure::kSum) tracked_[i].count.emplace(alpha, ones_, false);
      if (measure != Measure::kCount)
        tracked_[i].sum.emplace(alpha, ranges_[i % width()], measure == Measure::kMean);
    }
    PlanRound();
  }

  size_t width() const { return design.measures.size(); }
  uint64_t Unread(size_t stratum) const { return design.strata[stratum].rows - read[stratum]; }

  // `drawn` is by stratum, and null for those that have no part in the round.
  void EndRound(std::span<const Cell* const> drawn) {
    std::vector<Step> steps;
    for (size_t i = 0; i < read.size(); ++i)
      steps.push_back(StepOf(i, static_cast<double>(sizes[i])));
    const double horizon = std::max(1.0, needed_rows_ / RowsOf(steps));
    std::vector<Cell> cells(read.size());
    for (size_t value = 0; value < tracked_.size(); ++value) {
      auto& [count, sum] = tracked_[value];
      for (size_t i = 0; i < cells.size(); ++i)
        cells[i] = drawn[i] != nullptr ? drawn[i][value] : Cell{};
      if (sum) sum->Update(steps, cells, horizon);
      for (Cell& cell : cells) cell = {cell.count, cell.count};
      if (count) count->Update(steps, cells, horizon);
    }
    for (size_t i = 0; i < read.size(); ++i) read[i] += sizes[i];
    ++round;
    PlanRound();
  }

  const Design design;
  const uint64_t stamp = StampOf(design);
  uint32_t round = 0;
  std::vector<uint64_t> read;
  std::vector<uint64_t> sizes;
  std::vector<Estimate> estimates;  // by group, then by measure
  bool is_exact = false;
  std::string refusal;  // why it has ended, if a value was outside its range

 private:
  // Strata are read in proportion to their ranges, as the widest sets what one row can do.
  void ListRanges() {
    const bool wants_exact = design.error == ErrorBudget{} || design.confidence == 1;
    rates_.assign(read.size(), wants_exact ? kInfinity : 1e-3);
    for (size_t measure = 0; measure < width(); ++measure) {
      const Measure kind = design.measures[measure];
      std::vector<Bounds>& ranges = ranges_.emplace_back(ones_);
      Bounds& extent = extents_.emplace_back(Bounds::Empty());
      double rows = 0;
      double magnitudes = 0;
      for (size_t i = 0; i < read.size(); ++i) {
        const Range range = design.strata[i].ranges[measure];
        if (kind != Measure::kCount) ranges[i] = {range.lo, range.hi};
        if (Unread(i) > 0) extent = Hull(extent, ranges[i]);
        if (!IsUsable(ranges[i])) {
          ranges[i] = {};
          continue;
        }
        rows += static_cast<double>(Unread(i));
        magnitudes += static_cast<double>(Unread(i)) * ranges[i].Magnitude();
      }
      for (size_t i = 0; i < read.size(); ++i) {
        const double rate = magnitudes > 0 ? ranges[i].Magnitude() * rows / magnitudes : 1;
        rates_[i] = std::max(
            {rates_[i], ranges[i].finite() ? rate : kInfinity, kind == Measure::kMean ? 1.0 : 0.0});
      }
    }
  }

  Step StepOf(size_t stratum, double rows) const {
    return {static_cast<double>(read[stratum]), static_cast<double>(Unread(stratum)), rows};
  }

  // A level is the share of its unread rows that a typical stratum gives. One that would give over
  // half gives all, which makes it exact.
  std::vector<Step> StepsAt(double level) const {
    std::vector<Step> steps;
    for (size_t i = 0; i < read.size(); ++i) {
      const auto unread = static_cast<double>(Unread(i));
      const double share = level * rates_[i];
      steps.push_back(StepOf(i, share > 0.5 ? unread : std::ceil(share * unread)));
    }
    return steps;
  }

  // Now, or as expected after a round with these steps.
  Estimate EstimateOf(size_t value, std::span<const Step> steps) const {
    const auto& [count, sum] = tracked_[value];
    const auto limits = [&](const Total& total) {
      return steps.empty() ? total.bounds() : total.BoundsAfter(steps);
    };
    const Total& total = sum ? *sum : *count;
    const bool is_mean = count && sum;
    if (is_exact) {
      const double exact = is_mean ? total.known().sum / total.known().count : total.known().sum;
      return {exact, exact, exact, true};
    }
    double estimate = total.estimate();
    Bounds bounds = limits(total);
    if (is_mean) {
      const Bounds extent = extents_[value % width()];
      if (total.known().count == 0) return {kNone, extent.lo, extent.hi};
      const Bounds mean = Bounds::Point(total.centre()) + bounds / limits(*count);
      bounds = {extent.Clamp(mean.lo), extent.Clamp(mean.hi)};
      estimate = bounds.Clamp(total.centre() + estimate / count->estimate());
    }
    bounds = Widen(bounds, kRounding);
    return {estimate, bounds.lo, bounds.hi};
  }

  // Moves each value as little as it takes to be within the budget of both its limits.
  std::vector<Estimate> Judge(std::span<const Step> steps) const {
    std::vector<Estimate> all;
    std::vector<double> largest(width());
    for (size_t i = 0; i < tracked_.size(); ++i) {
      const Estimate& found = all.emplace_back(EstimateOf(i, steps));
      if (!std::isnan(found.value))
        largest[i % width()] = std::max({largest[i % width()], found.lower, -found.upper});
    }
    for (size_t i = 0; i < all.size(); ++i) {
      Estimate& found = all[i];
      if (found.budget_met || std::isnan(found.value)) continue;
      const double absolute =
          std::max(design.error.absolute, design.error.of_max * largest[i % width()]);
      const Bounds answers =
          AcceptableAnswers({found.lower, found.upper}, {design.error.relative, absolute});
      found.budget_met = !answers.empty();
      if (found.budget_met) found.value = answers.Clamp(found.value);
    }
    return all;
  }

  void PlanRound() {
    double rows_read = 0;
    double unread = 0;
    for (size_t i = 0; i < read.size(); ++i) {
      // A stratum that is read whole at once says nothing of how large a sample should be.
      if (rates_[i] == kInfinity) continue;
      rows_read += static_cast<double>(read[i]);
      unread += static_cast<double>(Unread(i));
    }
    is_exact = RowsOf(StepsAt(kInfinity)) == 0;
    estimates = Judge({});
    const double pilot = std::max(kPilotRows, kPilotRowsPerGroup * design.groups);
    double level = std::max(pilot, kLeastGrowth * rows_read) / std::max(unread, 1.0);
    needed_rows_ = 0;
    if (round > 0 && unread > 0) {
      const auto suffices = [&](double tried) {
        return std::ranges::all_of(Judge(StepsAt(tried)), &Estimate::budget_met);
      };
      const double most = std::max(level, kMostGrowth * rows_read / unread);
      const double needed =
          suffices(0.5) ? LeastLevel(level, std::max(level, 0.5), suffices) : kInfinity;
      if (needed < kInfinity) needed_rows_ = RowsOf(StepsAt(needed));
      level = std::min(needed, most);
    }
    sizes.clear();
    for (const Step& step : StepsAt(level)) sizes.push_back(static_cast<uint64_t>(step.rows));
  }

  std::vector<Bounds> ones_;                 // the range of a count, by stratum
  std::vector<std::vector<Bounds>> ranges_;  // by measure, then by stratum
  std::vector<Bounds> extents_;              // by measure
  std::vector<double> rates_;                // by stratum
  std::vector<Tracked> tracked_;
  double needed_rows_ = 0;  // expected to meet the budget; 0 if no sample is
};

Estimator::Estimator(Design design) : state_(std::make_unique<State>(std::move(design))) {}
Estimator::Estimator(Estimator&&) noexcept = default;
Estimator& Estimator::operator=(Estimator&&) noexcept = default;
Estimator::~Estimator() = default;

uint32_t Estimator::round() const { return state_->round; }
const std::vector<uint64_t>& Estimator::sizes() const { return state_->sizes; }
const std::vector<uint64_t>& Estimator::rows_read() const { return state_->read; }
bool Estimator::is_exact() const { return state_->is_exact; }
bool Estimator::budget_met() const {
  return state_->refusal.empty() && std::ranges::all_of(state_->estimates, &Estimate::budget_met);
}

RoundState Estimator::NewState() const {
  return {state_->stamp, round(), state_->design.groups, state_->design.measures};
}

void Estimator::Resize(std::vector<uint64_t> sizes) {
  if (sizes.size() != state_->sizes.size()) {
    throw Error(
        fmt::format("cannot resize the round with {} sizes. Give one for each of the {} strata",
                    sizes.size(), state_->sizes.size()));
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    const uint64_t unread = state_->Unread(i);
    const uint64_t least = std::min<uint64_t>(unread, 1);
    if (sizes[i] >= least && sizes[i] <= unread) continue;
    throw Error(fmt::format(
        "cannot draw {} rows of stratum {}, which has {} unread. Draw from {} to that many",
        sizes[i], i, unread, least));
  }
  state_->sizes = std::move(sizes);
}

void Estimator::EndRound(const RoundState& state) {
  if (!state_->refusal.empty()) throw Error(state_->refusal);
  if (is_exact()) throw Error("cannot end the round: all rows have been read. Take the answer");
  NewState().RequireLike(state);
  const size_t strata = sizes().size();
  if (!state.parts_.empty() && state.parts_.rbegin()->first >= strata) {
    throw Error(fmt::format(
        "cannot end the round: it has rows of stratum {}. Number the strata from 0 to {}",
        state.parts_.rbegin()->first, strata - 1));
  }
  std::vector<const Cell*> drawn(strata);
  for (const auto& [stratum, part] : state.parts_) {
    try {
      CheckRanges(state_->design, stratum, part.cells);
    } catch (const Error& error) {
      state_->refusal = error.what();
      throw;
    }
    drawn[stratum] = part.cells.data();
  }
  const std::map<uint64_t, uint64_t> none;
  for (size_t i = 0; i < strata; ++i)
    CheckRows(i, drawn[i] != nullptr ? state.parts_.at(i).runs : none, sizes()[i]);
  state_->EndRound(drawn);
}

Estimate Estimator::At(int32_t group, size_t measure) const {
  if (!state_->refusal.empty()) throw Error(state_->refusal);
  if (group < 0 || group >= state_->design.groups || measure >= state_->width()) {
    throw Error(
        fmt::format("there is no measure {} of group {}. The design has {} measures and {} groups, "
                    "numbered from 0",
                    measure, group, state_->width(), state_->design.groups));
  }
  return state_->estimates[group * state_->width() + measure];
}

}  // namespace circa::estimator
