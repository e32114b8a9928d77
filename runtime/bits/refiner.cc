#include "runtime/bits/refiner.h"

#include <algorithm>

#include "circa/error.h"
#include "runtime/aggregate/exact_answer.h"
#include "runtime/aggregate/table_scan.h"
#include "runtime/estimate/estimated_answer.h"

namespace circa {
namespace {

// A precision is tried only if it reads less than this share of the planes.
constexpr double kAffordable = 0.8;
// Bounding a group takes as long as scanning this many rows.
constexpr uint64_t kRowsPerGroup = 16384;

}  // namespace

Refiner::Refiner(const PrecisionPlan& plan, bool streams)
    : plan_(plan),
      streams_(streams),
      judge_(plan.plan.query),
      known_groups_(plan.plan.grouping, CountingLayout(), 0) {}

bool Refiner::Applies(const AggregatePlan& plan, bool streams) {
  constexpr uint64_t kFewestRows = 1 << 18;
  return plan.scanned_rows >= (streams ? 1 : kFewestRows) && Judge::CanJudge(plan.query);
}

Answer Refiner::Next() {
  while (const PrecisionLevel* level = ChooseLevel()) {
    if (auto answer = Read(*level)) return std::move(*answer);
  }
  Answer answer = AnswerExactly(plan_.plan, true);
  answer.info.rounds += rounds_;
  answer.info.bytes_read += bytes_read_;
  answer.info.limited_by = limited_by_;
  return answer;
}

const PrecisionLevel* Refiner::ChooseLevel() {
  const std::vector<PrecisionLevel>& levels = plan_.levels;
  if (streams_) return next_level_ < levels.size() ? &levels[next_level_++] : nullptr;
  if (rounds_ > 0) return nullptr;  // a second miss would cost more than the exact answer

  const AggregatePlan& plan = plan_.plan;
  const auto pieces = EvenSample(plan, std::clamp<uint64_t>(plan.scanned_rows / 512, 2048, 32768));
  // The gaps that decide HAVING and LIMIT may be far smaller than a sample shows.
  const double margin = plan.query.having != nullptr || judge_.ranks() ? 8 : 1.15;
  for (const PrecisionLevel& level : levels) {
    if (level.cost > kAffordable) break;
    try {
      ScanCost cost;
      const Scanned sample = AggregatePieces(plan, pieces, {{}, &level.precision}, cost);
      bytes_read_ += cost.bytes;
      if (sample.passed.Groups().size() > plan.scanned_rows / kRowsPerGroup) break;
      const double scale = static_cast<double>(plan.scanned_rows) / static_cast<double>(cost.rows);
      const SureBounds predicted(plan_, level, sample, scale, margin);
      if (Settle(predicted, MiddlesOf(predicted.groups))) return &level;
    } catch (const Error&) {
      continue;  // a rounded value failed, where the true one may not
    }
  }
  return nullptr;
}

std::optional<std::vector<size_t>> Refiner::Settle(const SureBounds& bounds,
                                                   std::span<const GroupBounds> middles) {
  judge_.Frame(bounds.groups, middles, 0);
  if (!plan_.plan.query.budget.error || bounds.unlisted_rows > 0) return std::nullopt;
  std::vector<Standing> standings;
  std::vector<size_t> listed;
  for (size_t i = 0; i < bounds.groups.size(); ++i) {
    standings.push_back(judge_.Of(bounds.groups[i]));
    if (standings.back() == Standing::kListed) listed.push_back(i);
    if (standings.back() != Standing::kOpen) continue;
    limited_by_ = judge_.Obstacle(bounds.groups[i]);
    return std::nullopt;
  }
  return judge_.Fill(standings) ? std::optional(listed) : std::nullopt;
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
  ++rounds_;
  try {
    ScanCost cost;
    const Scanned scanned = AggregateTable(plan, &level.precision, cost);
    bytes_read_ += cost.bytes;
    SureBounds bounds(plan_, level, scanned);
    if (streams_) Tighten(scanned.passed, bounds);
    const std::vector<GroupBounds> middles = MiddlesOf(bounds.groups);
    const auto listed = Settle(bounds, middles);
    if (!listed && !streams_) return std::nullopt;

    std::vector<EstimatedGroup> groups;
    for (size_t k = 0; k < (listed ? listed->size() : middles.size()); ++k) {
      const size_t i = listed ? (*listed)[k] : k;
      groups.push_back({bounds.slots[i], &bounds.groups[i], &middles[i]});
    }
    Answer answer = EstimatedAnswer(plan, scanned.passed, groups, judge_, listed && judge_.ranks());
    QueryInfo& info = answer.info;
    info.guarantee = Guarantee::kDeterministic;
    info.budget_met = listed.has_value();
    info.all_groups =
        listed || (bounds.unlisted_rows == 0 && plan.query.having == nullptr && !judge_.ranks());
    info.unlisted_group_rows = bounds.unlisted_rows;
    info.limited_by = limited_by_;
    info.plan = "top planes";
    info.rounds = rounds_;
    info.rows_read = cost.rows;
    info.bytes_read = bytes_read_;
    return answer;
  } catch (const Error&) {
    return std::nullopt;  // only the exact values may raise an error
  }
}

}  // namespace circa
