#include "runtime/hybrid/damage.h"

#include <algorithm>
#include <cmath>

#include "runtime/bits/drift.h"

namespace circa {
namespace {

constexpr Bounds kNone = Bounds::Point(0);

ExpressionPtr Substitute(const ExpressionPtr& expression, std::span<const int> substitutes) {
  if (expression->op == Op::kInput)
    return MakeInput(substitutes[expression->index], expression->type);
  auto copy = std::make_shared<Expression>(*expression);
  for (size_t i = 0; i < copy->children.size(); ++i) {
    if (PassesDrift(*expression, i)) copy->children[i] = Substitute(copy->children[i], substitutes);
  }
  return copy;
}

void MarkTolerant(const Expression& expression, std::vector<bool>& tolerant) {
  if (expression.op == Op::kInput) tolerant[expression.index] = IsNumber(expression.type);
  for (size_t i = 0; i < expression.children.size(); ++i) {
    if (PassesDrift(expression, i)) MarkTolerant(*expression.children[i], tolerant);
  }
}

// A count needs only the null mask, which is precise.
bool ReadsValues(const Aggregate& aggregate) {
  return aggregate.argument != nullptr && aggregate.function != AggregateFunction::kCount;
}

// DriftOf is linear in the limits of each column's drift, so it also bounds the means of those.
void AddSegment(const Expression& argument, std::span<const ValueRange> ranges,
                std::span<const int> columns, std::span<const Noise> noises, Bounds& sure,
                RandomDrift& random) {
  std::vector<Bounds> drifts(ranges.size(), kNone);
  const auto of_all = [&](const auto& part) {
    for (size_t i = 0; i < columns.size(); ++i) drifts[columns[i]] = part(noises[i]);
    const Bounds drift = DriftOf(argument, ranges, drifts);
    for (const int column : columns) drifts[column] = kNone;
    return drift;
  };
  const auto of_one = [&](int column, Bounds part) {
    drifts[column] = part;
    const Bounds drift = DriftOf(argument, ranges, drifts);
    drifts[column] = kNone;
    return drift;
  };
  sure = Hull(sure, of_all([](const Noise& noise) { return noise.fixed + noise.most; }));
  RandomDrift own{of_all([](const Noise& noise) { return noise.fixed; })};
  for (size_t i = 0; i < columns.size(); ++i) {
    const Noise& noise = noises[i];
    own.mean =
        own.mean + of_one(columns[i], {noise.mean.lo, 0}) + of_one(columns[i], {0, noise.mean.hi});
    own.root_mean_square +=
        of_one(columns[i], {-noise.root_mean_square, noise.root_mean_square}).Magnitude();
    own.reach += of_one(columns[i], noise.most).Magnitude();
  }
  random = {Hull(random.fixed, own.fixed), Hull(random.mean, own.mean),
            std::max(random.root_mean_square, own.root_mean_square),
            std::max(random.reach, own.reach)};
}

}  // namespace

ColumnNeeds::ColumnNeeds(const BoundQuery& query, size_t columns)
    : tolerant(columns), exact(columns) {
  std::vector<ExpressionPtr> whole = query.keys;
  whole.push_back(query.filter);
  // Damage would change a distinct count without bound.
  const bool is_tolerant = std::ranges::none_of(query.aggregates, IsDistinct, &Aggregate::function);
  for (const Aggregate& aggregate : query.aggregates) {
    whole.push_back(aggregate.filter);
    if (!is_tolerant) whole.push_back(aggregate.argument);
    if (!is_tolerant || !ReadsValues(aggregate)) continue;
    MarkTolerant(*aggregate.argument, tolerant);
    PinColumns(*aggregate.argument, exact);
  }
  for (const int column : InputsOfAll(std::move(whole))) exact[column] = true;
}

BoundQuery WithSubstitutes(BoundQuery query, std::span<const int> substitutes) {
  for (Aggregate& aggregate : query.aggregates) {
    if (ReadsValues(aggregate)) aggregate.argument = Substitute(aggregate.argument, substitutes);
  }
  return query;
}

PrecisionLevel DamageOf(const AggregatePlan& plan, std::span<const int> columns,
                        const std::function<Noise(size_t, int)>& noise_of) {
  const Table& table = plan.table();
  const std::vector<Measure>& measures = plan.measures.list;
  PrecisionLevel level{{CoarseColumns(table), CoarseColumns(table)},
                       std::vector(measures.size(), kNone)};
  level.random.resize(measures.size());
  std::vector<Noise> noises(columns.size());
  for (size_t segment = 0; segment < table.segments.size(); ++segment) {
    if (plan.filter.VerdictOn(segment) == Verdict::kNone) continue;
    for (size_t i = 0; i < columns.size(); ++i) noises[i] = noise_of(segment, columns[i]);
    for (size_t i = 0; i < measures.size(); ++i) {
      if (!measures[i].needs_values()) continue;
      AddSegment(*measures[i].argument, plan.program.zones().OfSegment(segment), columns, noises,
                 level.drifts[i], level.random[i]);
    }
  }
  const double alpha = (1 - plan.query.budget.confidence) * PrecisionLevel::kRandomShare;
  if (alpha == 0 || std::ranges::all_of(
                        level.random, [](const RandomDrift& drift) { return drift.reach == 0; })) {
    level.random.clear();
    return level;
  }
  // Each measure of each group that can exist has a lower limit, an upper one and one on its
  // squares.
  const auto rows = static_cast<double>(table.rows);
  const double groups =
      plan.grouping.is_packed ? std::min(static_cast<double>(plan.grouping.ids), rows) : rows;
  level.log_inverse_alpha =
      std::log(3 * static_cast<double>(measures.size()) * std::max(groups, 1.0) / alpha);
  return level;
}

}  // namespace circa
