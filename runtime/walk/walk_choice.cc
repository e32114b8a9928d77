#include "runtime/walk/walk_choice.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "circa/error.h"
#include "runtime/estimate/judge.h"
#include "runtime/route/reference_threads.h"
#include "runtime/walk/group_census.h"
#include "runtime/walk/walk_tally.h"

namespace circa {
namespace {

constexpr size_t kPilotWalks = 4 * kWalkTile;
// A join that takes less than this is not worth walks.
constexpr double kLeastSeconds = 1e-3;

std::string_view ObstacleIn(const BoundQuery& query, const JoinOrder& order) {
  if (std::ranges::any_of(order.steps, &JoinStep::tests_partners))
    return "an outer, semi or anti join has to test each partner";
  using enum AggregateFunction;
  if (query.budget.confidence >= 1) return "the bounds have to be sure";
  if (query.budget.method != Method::kDefault) return "METHOD needs a sample of rows";
  for (const Aggregate& aggregate : query.aggregates) {
    if (aggregate.function != kCount && aggregate.function != kSum && aggregate.function != kAvg)
      return "they estimate only count, sum and avg";
  }
  for (const ExpressionPtr& key : query.keys) {
    if (key->type.id == TypeId::kInterval) return "they do not group by intervals";
  }
  if (!query.budget.is_limited() && !Judge::CanJudge(query))
    return "bounds cannot settle these outputs or this order";
  return {};
}

// The squares of its walks' estimates must neither overflow nor vanish.
bool IsBounded(const WalkPlan& plan) {
  return std::ranges::all_of(plan.measures(), [&](const WalkPlan::Measure& measure) {
    const double size = measure.extent.Magnitude();
    return std::max(size, 1.0) * plan.most_weight() < 1e100 && (size == 0 || size > 1e-100);
  });
}

// From the indexes' largest fan-outs.
double MostPairs(const BoundQuery& query, const JoinOrder& order) {
  auto rows = static_cast<double>(query.relations[order.root].table->rows);
  double pairs = 0;
  for (const JoinStep& step : order.steps)
    pairs += step.multiplies ? rows *= step.index->fan_out() : 0;
  return pairs;
}

// Of indexing all relations, and decoding their columns.
double PreparingSeconds(const BoundQuery& query) {
  Work work;
  for (const Relation& relation : query.relations)
    work[Step::kHash] += 12.0 * static_cast<double>(relation.table->rows);
  return FixedSeconds(work);
}

struct Pilot {
  explicit Pilot(std::shared_ptr<const WalkPlan> walked) : plan(std::move(walked)) {
    // No run has this stream, so the choice says nothing of a run's walks.
    for (size_t first = 0; first < kPilotWalks; first += kWalkTile) {
      for (const double weight : plan->Walk(RandomAt(0, 0), first, kWalkTile, pairs).weights) {
        mean += weight / kPilotWalks;
        mean_square += weight * weight / kPilotWalks;
      }
    }
    pairs /= kPilotWalks;
  }

  // To count a join of that many rows to within `error`. A pilot that falls far short of them
  // has missed heavy walks.
  double Seconds(double rows, double error) const {
    constexpr double kLogOdds = 5;
    const double reach = plan->most_weight();
    const double variance =
        std::max(mean_square - mean * mean, 0.0) + (mean < rows / 2 ? reach * rows : 0);
    const double half_width = error * std::max(rows, 1.0);
    const double walks = 2 * kLogOdds * (variance + reach * half_width) / (half_width * half_width);
    return walks * FixedSeconds(plan->work_per_walk());
  }

  std::shared_ptr<const WalkPlan> plan;
  double pairs = 0;
  double mean = 0;  // of the weights
  double mean_square = 0;
};

// The exact join's root comes first, and then the other tables that can be one, smallest first.
std::vector<size_t> RootsOf(const BoundQuery& query, const JoinOrder& order) {
  constexpr size_t kMostRoots = 4;
  std::vector<size_t> roots;
  for (size_t i = 0; i < query.relations.size(); ++i) {
    if (query.relations[i].kind == JoinKind::kInner) roots.push_back(i);
  }
  std::ranges::stable_sort(roots, {}, [&](size_t i) {
    return std::pair(i != order.root, query.relations[i].table->rows);
  });
  roots.resize(std::min(roots.size(), kMostRoots));
  return roots;
}

// Tries other orders while walking takes long, and the exact join much longer than trying.
Pilot BestOrder(const BoundQuery& query, const JoinOrder& order, Pilot best, double exact_seconds,
                DerivedCache& cache) {
  const double wanted = query.budget.error ? query.budget.error->relative : 0;
  const double error = wanted > 0 ? wanted : 0.01;
  const double preparing = PreparingSeconds(query);
  double rows = best.mean;
  const bool has_root_filter =
      std::ranges::any_of(order.conditions, [&](const ExpressionPtr& condition) {
        return RelationsOf(query, *condition) == std::vector{order.root};
      });
  for (const size_t root : RootsOf(query, order)) {
    if (root == order.root && !has_root_filter) continue;
    exact_seconds -= 4 * preparing;
    if (exact_seconds < 0 || best.Seconds(rows, error) < preparing / 4) break;
    try {
      const JoinOrder other = root == order.root ? order : JoinOrder(query, root, cache);
      Pilot pilot(std::make_shared<WalkPlan>(query, other, true, cache));
      // All orders estimate the same, and a pilot that misses the heavy walks falls short.
      rows = std::max(rows, pilot.mean);
      if (pilot.Seconds(rows, error) < best.Seconds(rows, error) && IsBounded(*pilot.plan))
        best = pilot;
    } catch (const Error&) {
      continue;  // there is no room for its indexes, or no such order
    }
  }
  return best;
}

}  // namespace

Work ExactJoinWork(const BoundQuery& query, const JoinOrder& order, double pairs) {
  std::vector<ExpressionPtr> read = query.keys;
  for (const Aggregate& aggregate : query.aggregates)
    read.insert(read.end(), {aggregate.argument, aggregate.filter});
  for (const ExpressionPtr& condition : order.conditions) {
    if (RelationsOf(query, *condition) != std::vector{order.root}) read.push_back(condition);
  }
  const auto columns = static_cast<double>(InputsOfAll(std::move(read)).size());
  Work work;
  work[Step::kHash] = 6.0 * static_cast<double>(query.relations[order.root].table->rows);
  work[Step::kGather] = 5 * pairs * columns;
  work[Step::kPiece] = 8 * pairs / kSegmentRows;
  work[Step::kRound] = 10;
  return work;
}

double FixedSeconds(const Work& work) { return Speeds().Seconds(work, kReferenceThreads); }

WalkChoice::WalkChoice(const BoundQuery& query, const JoinOrder& order, bool is_forced,
                       DerivedCache& cache)
    : obstacle(ObstacleIn(query, order)) {
  const auto exact_seconds = [&](double rows) {
    return FixedSeconds(ExactJoinWork(query, order, rows));
  };
  const double most_pairs = MostPairs(query, order);
  const bool is_small = exact_seconds(most_pairs) < kLeastSeconds;
  if (obstacle.empty() && (most_pairs == 0 || (is_small && !is_forced)))
    obstacle = "the join is too small for them to pay";
  if (!obstacle.empty()) return;
  try {
    const Pilot first(std::make_shared<WalkPlan>(query, order, false, cache));
    pairs = first.pairs;
    const Pilot best = BestOrder(
        query, order, first, exact_seconds(pairs > 0 ? pairs : most_pairs / kPilotWalks), cache);
    pairs = std::max(pairs, best.mean);
    if (IsBounded(*best.plan)) {
      plan = best.plan;
      most_groups = MostGroupsByDomains(query);
    } else {
      obstacle = "nothing bounds the values of an argument";
    }
  } catch (const Error&) {
    obstacle = "their columns do not fit the memory limit, or an expression fails";
  }
}

}  // namespace circa
