#include "runtime/bits/refiner.h"

#include <algorithm>

#include "circa/error.h"
#include "runtime/aggregate/statistics.h"
#include "runtime/aggregate/table_scan.h"
#include "runtime/estimate/estimated_answer.h"

namespace circa {
namespace {

// Bounding a group takes as long as scanning this many rows.
constexpr uint64_t kRowsPerGroup = 16384;

}  // namespace

Refiner::Refiner(const PrecisionPlan& plan, bool tightens)
    : plan_(plan),
      tightens_(tightens),
      judge_(plan.plan.query),
      known_groups_(plan.plan.grouping, CountingLayout(), 0) {}

Refiner::Trial Refiner::Try(const PrecisionLevel& level, uint64_t trial_rows) {
  const AggregatePlan& plan = plan_.plan;
  // The gaps that decide HAVING and LIMIT may be far smaller than a sample shows.
  const double margin =
      plan.query.having != nullptr || plan.query.criterion != nullptr || judge_.ranks() ? 8 : 1.15;
  try {
    ScanCost cost;
    const Scanned sample =
        AggregatePieces(plan, EvenSample(plan, trial_rows), {{}, &level.precision}, cost);
    const auto rows = static_cast<double>(std::max<uint64_t>(cost.rows, 1));
    const double scale = static_cast<double>(plan.scanned_rows) / rows;
    const auto meets = [&](const SureBounds& bounds) {
      return Settle(sample.passed, bounds, MiddlesOf(bounds.groups)).has_value();
    };
    const SureBounds predicted(plan_, level, sample, scale, margin);
    Trial trial{meets(predicted), judge_.WidestError(predicted.groups) / margin,
                predicted.groups.size() > std::max<uint64_t>(plan.scanned_rows / kRowsPerGroup, 1)};
    trial.is_close =
        trial.meets_budget && !meets(SureBounds(plan_, level, sample, scale, 2.5 * margin));
    return trial;
  } catch (const Error&) {
    return {};  // a rounded value failed, where the true one may not
  }
}

std::optional<std::vector<Standing>> Refiner::Settle(const Partial& passed,
                                                     const SureBounds& bounds,
                                                     std::span<const GroupBounds> middles) {
  judge_.Frame(bounds.groups, middles, 0);
  if (!plan_.plan.query.budget.error || !Judge::CanJudge(plan_.plan.query) ||
      bounds.unlisted_rows > 0)
    return std::nullopt;
  judge_.Join(plan_.plan, passed, bounds.slots, middles);
  auto standings = judge_.Settle(bounds.groups);
  if (standings) return standings;
  const auto open = std::ranges::find(bounds.groups, Standing::kOpen,
                                      [&](const GroupBounds& group) { return judge_.Of(group); });
  if (open != bounds.groups.end()) limited_by_ = judge_.Obstacle(*open);
  return std::nullopt;
}

// A trial does not see the smallest groups. If only those miss the budget, it reads them exactly.
bool Refiner::Mend(Partial& passed, SureBounds& bounds) {
  constexpr uint64_t kMostIds = 1 << 20;
  const AggregatePlan& plan = plan_.plan;
  const Layout& layout = plan.measures.exact;
  if (!plan.query.budget.error || !plan.grouping.is_packed || plan.grouping.ids > kMostIds ||
      layout.lists + layout.boxes > 0 || plan.reads_simulated) {
    return false;
  }
  std::vector<uint8_t> wanted(static_cast<size_t>(plan.grouping.ids), 1);
  uint64_t open_rows = 0;
  for (size_t i = 0; i < bounds.groups.size(); ++i) {
    const bool is_open = judge_.Of(bounds.groups[i]) == Standing::kOpen;
    wanted[passed.index().PackedKey(bounds.slots[i])] = is_open ? 1 : 0;
    open_rows += is_open ? *passed.Group(bounds.slots[i]) : 0;
  }
  if (plan.query.keys.empty() || open_rows > plan.scanned_rows / 16) return false;

  ScanCost cost;
  Partial exact = AggregatePieces(plan, plan.scanned, {wanted}, cost).passed;
  AddStatistics(plan, exact);
  std::vector<uint32_t> slots;
  for (const uint32_t from : exact.Groups()) {
    const uint64_t key = exact.index().PackedKey(from);
    if (wanted[key] == 0) continue;
    slots.push_back(static_cast<uint32_t>(passed.Find(key)));
    std::copy_n(exact.Group(from), layout.words, passed.Group(slots.back()));
  }
  bounds.SetExact(plan, passed, slots);

  return true;
}

void Refiner::Tighten(const Partial& passed, SureBounds& bounds) {
  std::vector<uint32_t> places;
  known_groups_.Merge(passed, &places);
  known_bounds_.resize(known_groups_.slots());
  for (size_t i = 0; i < bounds.groups.size(); ++i) {
    GroupBounds& known = known_bounds_[places[bounds.slots[i]]];
    for (size_t k = 0; k < known.inputs.size(); ++k) {
      ValueRange& range = bounds.groups[i].inputs[k];
      if (!range.bounds.empty()) range.bounds = Intersect(range.bounds, known.inputs[k].bounds);
    }
    known = bounds.groups[i];
  }
}

std::optional<Answer> Refiner::Read(const PrecisionLevel& level) {
  const AggregatePlan& plan = plan_.plan;

  levels_read_ = &level - plan_.levels.data() + 1;
  try {
    ScanCost cost;
    Scanned scanned = AggregateTable(plan, &level.precision, cost);
    SureBounds bounds(plan_, level, scanned);
    if (tightens_) Tighten(scanned.passed, bounds);
    std::vector<GroupBounds> middles = MiddlesOf(bounds.groups);
    auto standings = Settle(scanned.passed, bounds, middles);
    if (!standings && !tightens_ && Mend(scanned.passed, bounds)) {
      middles = MiddlesOf(bounds.groups);
      standings = Settle(scanned.passed, bounds, middles);
    }

    std::vector<EstimatedGroup> groups;
    for (size_t i = 0; i < middles.size(); ++i) {
      if (!standings || (*standings)[i] == Standing::kListed)
        groups.push_back({bounds.slots[i], &bounds.groups[i], &middles[i]});
    }
    Answer answer = EstimatedAnswer(plan, scanned.passed, groups, judge_, standings.has_value());
    QueryInfo& info = answer.info;
    info.guarantee = level.random.empty() ? Guarantee::kDeterministic : Guarantee::kProbabilistic;
    if (!level.random.empty()) info.confidence = plan.query.budget.confidence;
    info.is_final = info.budget_met = standings.has_value();
    info.all_groups = standings || (bounds.unlisted_rows == 0 && plan.query.having == nullptr &&
                                    !judge_.ranks() && Judge::CanJudge(plan.query));
    info.unlisted_group_rows = bounds.unlisted_rows;

    info.rows_read = cost.rows;
    return answer;
  } catch (const Error&) {
    return std::nullopt;  // only the exact values may raise an error
  }
}

}  // namespace circa
