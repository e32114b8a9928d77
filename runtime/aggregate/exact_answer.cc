#include "runtime/aggregate/exact_answer.h"

#include <algorithm>

#include "base/paced.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

constexpr size_t kGroupsAtOnce = 1 << 16;

// Quantiles and distinct counts take a pass over their values for each call.
bool PaysToThin(const AggregatePlan& plan, size_t groups) {
  const BoundQuery& query = plan.query;
  const Layout& layout = plan.measures.exact;
  return groups > 2 * kGroupsAtOnce && !query.order.empty() &&
         RowsReached(query.offset, query.limit) <= kGroupsAtOnce / 8 && layout.lists == 0 &&
         layout.distincts.empty();
}

// The groups that are within the LIMIT among their neighbours. The values of all the others then
// never leave the cache. Groups that tie keep their order.
std::vector<uint32_t> Contenders(const AggregatePlan& plan, const Partial& partial,
                                 std::span<const uint32_t> slots) {
  const BoundQuery& query = plan.query;
  Shape shape({.having = query.having,
               .order = query.order,
               .limit = RowsReached(query.offset, query.limit)},
              false);
  shape.outputs = {
      MakeInput(static_cast<int>(query.keys.size() + query.aggregates.size()), kLaneType)};
  std::vector<Answer> kept((slots.size() + kGroupsAtOnce - 1) / kGroupsAtOnce);
  ForEachInParallel(kept.size(), [&](size_t i) {
    const auto rest = slots.subspan(i * kGroupsAtOnce);
    const auto some = rest.first(std::min(kGroupsAtOnce, rest.size()));
    std::vector<Vector> inputs = GroupValues(plan, partial, some);
    std::ranges::copy(some, inputs.emplace_back(kLaneType, some.size()).integers.begin());
    kept[i] = ShapeAnswer(shape, std::move(inputs), some.size());
  });
  std::vector<uint32_t> contenders;
  for (const Answer& answer : kept) PacedAppend(contenders, answer.columns[0].integers);
  return contenders;
}

}  // namespace

std::vector<uint32_t> ResultGroups(const AggregatePlan& plan, const Partial& partial) {
  return plan.query.keys.empty() ? std::vector<uint32_t>{0} : partial.Groups();
}

Answer ExactAnswer(const AggregatePlan& plan, const Partial& partial,
                   std::span<const uint32_t> slots, bool with_intervals) {
  std::vector<uint32_t> contenders;
  if (PaysToThin(plan, slots.size())) slots = contenders = Contenders(plan, partial, slots);
  return ShapeAnswer(Shape(plan.query, with_intervals), GroupValues(plan, partial, slots),
                     slots.size());
}

}  // namespace circa
