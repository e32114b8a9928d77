#include "runtime/estimate/judge.h"

#include <algorithm>
#include <numeric>

#include "base/interrupt.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/answer.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa {

Bounds ScoreOf(const OrderKey& key, const ValueRange& value) {
  const Bounds score = key.descending || value.bounds.empty() ? value.bounds : -value.bounds;
  return value.may_be_null ? Hull(score, Bounds::Point(key.nulls_first ? kInfinity : -kInfinity))
                           : score;
}

Judge::Judge(const BoundQuery& query)
    : query_(query), tolerances_(query.outputs.size()), negligible_(query.outputs.size()) {
  ranks_ = !query.keys.empty() && (query.limit || query.offset > 0) && !query.order.empty() &&
           ReadsAggregate(*query.order[0].expression, query);
  for (size_t i = 0; i < query.outputs.size(); ++i) {
    if (ReadsAggregate(*query.outputs[i].expression, query)) estimated_outputs_.push_back(i);
  }
}

bool Judge::CanJudge(const BoundQuery& query) {
  const auto reads = [&](const OrderKey& key) { return ReadsAggregate(*key.expression, query); };
  // Under a LIMIT, only the first key of the order may be an estimate.
  const bool cuts = query.limit || query.offset > 0;
  if (cuts && std::ranges::any_of(query.order, reads) && !reads(query.order[0])) return false;
  return query.limit != 0 && std::ranges::all_of(query.aggregates, HasBounds, &Aggregate::type) &&
         std::ranges::all_of(query.outputs, [&](const OutputColumn& output) {
           return HasBounds(output.expression->type) || !ReadsAggregate(*output.expression, query);
         });
}

bool Judge::MayDismiss() const {
  const Budget& budget = query_.budget;
  return ranks_ || query_.having != nullptr || budget.groups_above > 0 ||
         (budget.error && budget.error->of_max > 0);
}

Bounds Judge::Score(const GroupBounds& group) const {
  const OrderKey& key = query_.order[0];
  return ScoreOf(key, RangeOf(*key.expression, group.inputs));
}

void Judge::SetCuts(std::span<const GroupBounds> bounds, std::span<const GroupBounds> estimates) {
  struct Ranked {
    double estimate;
    double least;
  };
  std::vector<Ranked> ranked;
  for (size_t i = 0; i < bounds.size(); ++i) {
    const bool passes =
        query_.having == nullptr || RangeOf(*query_.having, estimates[i].inputs).SurelyTrue();
    if (passes && !IsSmall(bounds[i]))
      ranked.push_back({Score(estimates[i]).lo, Score(bounds[i]).lo});
  }
  std::ranges::stable_sort(ranked, std::greater<>(), &Ranked::estimate);
  const bool predicts = bounds.data() == estimates.data();
  const auto cut_after = [&](uint64_t count) {
    if (count > ranked.size() || (predicts && count == ranked.size())) return -kInfinity;
    // Each side has to narrow as far as the middle of the gap.
    if (predicts) return std::midpoint(ranked[count - 1].estimate, ranked[count].estimate);
    return std::ranges::min(std::span(ranked).first(count), {}, &Ranked::least).least;
  };
  if (query_.offset > 0) offset_cut_ = cut_after(query_.offset);
  limit_cut_ = cut_after(RowsReached(query_.offset, query_.limit));
}

void Judge::Frame(std::span<const GroupBounds> bounds, std::span<const GroupBounds> estimates,
                  double passing_rows) {
  // A group that is left out would shift the others across an OFFSET.
  if (passing_rows > 0 && query_.offset == 0)
    small_rows_ = query_.budget.groups_above * passing_rows;
  if (ranks_) SetCuts(bounds, estimates);
  const ErrorBudget error = query_.budget.error.value_or(ErrorBudget{});
  // Which groups a LIMIT on the keys keeps is settled last, so none is sure to be in the result.
  const bool knows_rows = ranks_ || query_.keys.empty() || (!query_.limit && query_.offset == 0);
  for (const size_t output : estimated_outputs_) {
    double largest = 0;
    for (size_t i = 0; error.of_max > 0 && knows_rows && i < bounds.size(); ++i) {
      if (Place(bounds[i]) != Standing::kListed) continue;
      largest = std::max(
          largest, LeastMagnitude(RangeOf(*query_.outputs[output].expression, bounds[i].inputs)));
    }
    negligible_[output] = error.of_max * largest;
    tolerances_[output] = ToleranceFor(error, largest);
  }
}

void Judge::Join(const AggregatePlan& plan, const Partial& partial, std::span<const uint32_t> slots,
                 std::span<const GroupBounds> estimates) {
  if (query_.criterion == nullptr || !query_.budget.error || !CanJudge(query_)) return;
  std::vector<Vector> keys = KeyValues(plan, partial, slots);
  for (Vector& key : keys) key.OwnTexts();
  joint_test_ = query_.criterion->TestFor(std::move(keys), estimates);
}

Standing Judge::Place(const GroupBounds& group) const {
  const bool selects = query_.having != nullptr || ranks_;
  const auto may_be_null = [&](size_t output) {
    const ValueRange range = RangeOf(*query_.outputs[output].expression, group.inputs);
    return range.may_be_null && !range.bounds.empty() && !group.is_exact;
  };
  // A small group may be less precise, but must not show a NULL that is not true.
  if (IsSmall(group) && (selects || std::ranges::any_of(estimated_outputs_, may_be_null)))
    return Standing::kWaived;
  const Bounds score = ranks_ ? Score(group) : Bounds{};
  if (score.hi < limit_cut_) return Standing::kExcluded;
  if (query_.having != nullptr) {
    const ValueRange passes = RangeOf(*query_.having, group.inputs);
    if (passes.NeverTrue()) return Standing::kExcluded;
    if (!passes.SurelyTrue()) return Standing::kOpen;
  }
  if (!ranks_) return Standing::kListed;
  if (query_.offset > 0 && score.lo >= offset_cut_) return Standing::kSkipped;
  const bool inside = score.lo >= limit_cut_ && (query_.offset == 0 || score.hi < offset_cut_);
  return inside ? Standing::kListed : Standing::kOpen;
}

const OutputColumn* Judge::FirstImprecise(const GroupBounds& group) const {
  if (group.is_exact || IsSmall(group)) return nullptr;
  for (const size_t i : estimated_outputs_) {
    const Expression& output = *query_.outputs[i].expression;
    if (!IsPrecise(RangeOf(output, group.inputs), output.type, tolerances_[i]))
      return &query_.outputs[i];
  }
  return nullptr;
}

Standing Judge::Of(const GroupBounds& group) const {
  const Standing place = Place(group);
  return place == Standing::kListed && FirstImprecise(group) != nullptr ? Standing::kOpen : place;
}

Standing Judge::OfOthers(const GroupBounds& others) const {
  const Standing place = Place(others);
  if (place == Standing::kExcluded) return place;
  if (IsSmall(others)) return Standing::kWaived;
  const bool negligible = !ranks_ && !estimated_outputs_.empty() &&
                          std::ranges::all_of(estimated_outputs_, [&](size_t i) {
                            const Bounds bounds =
                                RangeOf(*query_.outputs[i].expression, others.inputs).bounds;
                            return bounds.Magnitude() < negligible_[i];
                          });
  return negligible ? Standing::kWaived : Standing::kOpen;
}

std::string Judge::Obstacle(const GroupBounds& group) const {
  if (const OutputColumn* output = FirstImprecise(group);
      output && Place(group) == Standing::kListed) {
    return output->name;
  }
  const bool decided =
      query_.having == nullptr || RangeOf(*query_.having, group.inputs).SurelyTrue();
  return decided ? "ORDER BY" : "HAVING";
}

std::optional<std::vector<Standing>> Judge::Settle(std::span<const GroupBounds> groups,
                                                   bool precisely) const {
  if (is_joint() && precisely) {
    if (!JointObstacle(groups).empty()) return std::nullopt;
    return std::vector(groups.size(), Standing::kListed);
  }
  std::vector<Standing> standings;
  for (const GroupBounds& group : groups) {
    Checkpoint();
    standings.push_back(precisely ? Of(group) : Place(group));
    if (standings.back() == Standing::kOpen) return std::nullopt;
  }
  return Fill(standings) ? std::optional(std::move(standings)) : std::nullopt;
}

double Judge::WidestError(std::span<const GroupBounds> groups) const {
  double widest = 0;
  for (const GroupBounds& group : groups) {
    if (group.is_exact || IsSmall(group) || Place(group) == Standing::kExcluded) continue;
    for (const size_t i : estimated_outputs_) {
      const Bounds bounds = RangeOf(*query_.outputs[i].expression, group.inputs).bounds;
      if (!(bounds.hi > bounds.lo)) continue;
      if (!bounds.finite()) return kInfinity;
      widest = std::max(widest, (bounds.hi - bounds.lo) / std::abs(bounds.hi + bounds.lo));
    }
  }
  return widest;
}

bool Judge::Fill(std::span<const Standing> standings) const {
  if (!ranks_) return true;
  const uint64_t skipped = std::ranges::count(standings, Standing::kSkipped);
  const uint64_t reached = skipped + std::ranges::count(standings, Standing::kListed);
  const uint64_t wanted = RowsReached(query_.offset, query_.limit);
  return skipped == std::min(query_.offset, reached) &&
         (limit_cut_ == -kInfinity ? reached <= wanted : reached == wanted);
}

}  // namespace circa
