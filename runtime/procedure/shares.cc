#include "runtime/procedure/shares.h"

#include <algorithm>

namespace circa {

Budget ShareOf(Budget budget, double share) {
  constexpr double kScanning = 0.9;
  if (share < 1) budget.confidence = 1 - (1 - budget.confidence) * share;
  if (budget.seconds) *budget.seconds *= kScanning * share;
  if (budget.joules) *budget.joules *= share;
  if (budget.row_share) *budget.row_share *= share;
  if (budget.rows && share < 1)
    budget.rows = static_cast<uint64_t>(static_cast<double>(*budget.rows) * share);
  return budget;
}

void DropApproximateNames(std::span<Aggregate> aggregates) {
  for (Aggregate& aggregate : aggregates) aggregate.is_approximate = false;
}

bool IsExact(const Answer& answer) {
  return answer.info.guarantee == Guarantee::kExact && answer.info.all_groups;
}

QueryInfo Combined(std::span<const Answer> answers, const Budget& budget) {
  QueryInfo info = answers.back().info;
  for (const Answer& answer : answers) {
    const QueryInfo& part = answer.info;
    if (part.guarantee > info.guarantee) info.plan = part.plan;
    info.guarantee = std::max(info.guarantee, part.guarantee);
    info.budget_met = info.budget_met && part.budget_met;
    info.unlisted_group_rows = std::max(info.unlisted_group_rows, part.unlisted_group_rows);
    if (info.stopped_by.empty()) info.stopped_by = part.stopped_by;
    if (info.limited_by.empty()) info.limited_by = part.limited_by;
  }
  info.confidence = info.guarantee > Guarantee::kDeterministic ? budget.confidence : 1;
  return info;
}

}  // namespace circa
