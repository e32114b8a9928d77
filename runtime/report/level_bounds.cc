#include "runtime/report/level_bounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/aggregate/measure.h"

namespace circa::reports {
namespace {

// Bounds the aggregates of some listed groups, together with any of the unlisted ones.
class Subtotal {
 public:
  Subtotal(const ReportPlan& plan, const LevelBounds& source, std::span<const uint32_t> groups)
      : plan_(plan), source_(source), groups_(groups) {}

  Bracket Of(size_t aggregate) const {
    const AggregateFunction function = plan_.aggregates[aggregate].function;
    if (function == AggregateFunction::kCount) return Count(aggregate);
    if (function == AggregateFunction::kSum || IsExtreme(function))
      return DigestOf(aggregate).Aggregated(function, plan_.aggregates[aggregate].type);

    const Ingredients& from = plan_.ingredients[aggregate];
    const Bracket counted = Count(from.count);
    const bool is_average = function == AggregateFunction::kAvg;
    const bool is_exact =
        counted.is_exact && (is_average ? DigestOf(from.sum).is_exact
                                        : (DigestOf(from.mean) + DigestOf(from.variance)).is_exact);
    const double fewest = IsSampleForm(function) ? 2 : 1;
    Bounds count = counted.range.bounds;
    if (count.hi < fewest) return {{Bounds::Empty(), true}, is_exact};
    const bool may_be_null = count.lo < fewest;
    count.lo = std::max(count.lo, fewest);
    const auto own = [&](size_t group) { return BoundsOf(aggregate, group); };
    return {
        {is_average ? Mean(from.count, count, own) : Variance(function, from, count), may_be_null},
        is_exact};
  }

 private:
  Bounds BoundsOf(size_t aggregate, size_t group) const {
    return source_.aggregates[aggregate][group].range.bounds;
  }

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    Spend(groups_.size() + 1);
    for (const uint32_t group : groups_) visit(group, kOnce);
    if (source_.unlisted > 0) visit(source_.groups, Bounds{0, source_.unlisted});
  }

  Digest DigestOf(size_t aggregate) const {
    Digest digest;
    ForEach([&](size_t group, Bounds times) {
      digest = digest + Digest::Of(source_.aggregates[aggregate][group], times);
    });
    return digest;
  }

  Bracket Count(size_t aggregate) const {
    const Digest digest = DigestOf(aggregate);
    return {{{std::max(std::ceil(digest.sum.lo), 0.0), std::floor(digest.sum.hi)}, false},
            digest.is_exact};
  }

  // The mean of the groups' values, weighted by their counts, which add up to `total`. Taken around
  // a guess, it suffers from doubt about a weight only as far as that group is from the guess.
  template <typename ValueOf>
  Bounds Mean(size_t count, Bounds total, const ValueOf& value_of) const {
    Bounds hull = Bounds::Empty();
    double weighted = 0;
    double weights = 0;
    ForEach([&](size_t group, Bounds times) {
      const Bounds value = value_of(group);
      if (value.empty()) return;
      hull = Hull(hull, value);
      const double weight = std::max(BoundsOf(count, group).lo, 0.0) * times.lo;
      weighted += weight * std::midpoint(value.lo, value.hi);
      weights += weight;
    });
    const Bounds guess = Bounds::Point(weighted / weights);
    if (!guess.finite()) return Widen(hull, kSumRounding);
    Bounds offsets = Bounds::Point(0);
    ForEach([&](size_t group, Bounds times) {
      if (const Bounds value = value_of(group); !value.empty())
        offsets = offsets + Widen(BoundsOf(count, group) * times * (value - guess), kSumRounding);
    });
    const Bounds both = Intersect(hull, guess + offsets / total);
    return Widen(both.empty() ? hull : both, kSumRounding);
  }

  Bounds Variance(AggregateFunction function, const Ingredients& from, Bounds count) const {
    const Bounds mean =
        Mean(from.count, count, [&](size_t group) { return BoundsOf(from.mean, group); });
    if (!mean.finite()) return {0, kInfinity};
    const Bounds centre = Bounds::Point(std::midpoint(mean.lo, mean.hi));
    const Bounds squares = Mean(from.count, count, [&](size_t group) {
      const Bounds own = BoundsOf(from.mean, group);
      return own.empty() ? own : BoundsOf(from.variance, group) + Square(own - centre);
    });
    Bounds variance = squares - Square(mean - centre);
    variance = {std::max(variance.lo, 0.0), std::max(variance.hi, 0.0)};
    if (IsSampleForm(function))
      variance = {variance.lo / (1 - 1 / count.hi), variance.hi / (1 - 1 / count.lo)};
    if (IsDeviation(function)) variance = {std::sqrt(variance.lo), std::sqrt(variance.hi)};
    return Widen(variance, kSumRounding);
  }

  const ReportPlan& plan_;
  const LevelBounds& source_;
  std::span<const uint32_t> groups_;
};

}  // namespace

LevelBounds MergeBounds(const ReportPlan& plan, const LevelPlan& level, const Merger& merger,
                        const LevelBounds& source) {
  LevelBounds merged{std::vector<std::vector<Bracket>>(plan.aggregates.size()), merger.parts.size(),
                     level.keys.empty() ? 0 : source.unlisted};
  for (size_t i = 0; i < plan.aggregates.size(); ++i) {
    std::vector<Bracket>& brackets = merged.aggregates[i];
    brackets.reserve(merged.groups + 1);
    for (const auto [begin, end] : merger.parts) {
      brackets.push_back(
          Subtotal(plan, source, std::span(merger.rows).subspan(begin, end - begin)).Of(i));
    }
    brackets.push_back(Subtotal(plan, source, {}).Of(i));
  }
  return merged;
}

}  // namespace circa::reports
