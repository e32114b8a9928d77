#include "runtime/summary/summary_plan.h"

#include <algorithm>

#include "runtime/route/path.h"

namespace circa {
namespace {

// No other answer would be much nearer to a deadline than one from this many cells.
constexpr uint64_t kFewCells = 1 << 16;

}  // namespace

CubePlan::CubePlan(const BoundQuery& query, const SummarySource& source, const Compiler& compiler)
    : obstacle(query.relations.size() > 1 ? "the query is a join" : source.summary().fault) {
  if (obstacle.empty())
    obstacle = rewritten.emplace(query, source.record(), source.summary().cells).obstacle();
  if (!obstacle.empty()) return;
  BoundQuery of_cells = rewritten->of_cells();
  of_cells.budget = {
      .seconds = rewritten->cells() > kFewCells ? query.budget.seconds : std::nullopt,
      .joules = query.budget.joules,
      .objective = query.budget.objective};
  procedure = compiler.Compile(std::move(of_cells));
}

bool CubePlan::Fits(const Budget& budget, const Request& request) const {
  const bool has_deadline = budget.seconds && rewritten->cells() > kFewCells;
  if (!has_deadline && !budget.joules) return true;
  const std::string_view exact = PathKinds()[kExactPath].name;
  const std::vector<PlanVerdict> verdicts =
      procedure->Start({{}, exact, request.meter, request.machine, request.learn})->Survey();
  const Cost cost = std::ranges::find(verdicts, exact, &PlanVerdict::plan)->forecast.cost;
  return (!has_deadline || 2 * cost.seconds <= budget.seconds) &&
         2 * cost.joules <= budget.joules.value_or(kInfinity);
}

SummaryPlan::SummaryPlan(BoundQuery query, Compiler compiler)
    : query_(std::move(query)),
      compiler_(std::move(compiler)),
      sources_(SourcesOf(query_)),
      cubes_(sources_.size()) {
  compiler_.uses_synopses = false;
}

SummaryPlan::Plain::Plain(BoundQuery query, const Compiler& compiler, bool shares_risk) {
  if (shares_risk) query.budget.confidence = 1 - (1 - query.budget.confidence) * (1 - kRiskShare);
  procedure = compiler.Compile(std::move(query));
}

std::optional<size_t> SummaryPlan::BestCube(const std::vector<bool>& allowed) const {
  std::optional<size_t> best;
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (!allowed[i] || !sources_[i].is_cube() || !cube(i).obstacle.empty()) continue;
    if (!best || cube(i).rewritten->cells() < cube(*best).rewritten->cells()) best = i;
  }
  return best;
}

}  // namespace circa
