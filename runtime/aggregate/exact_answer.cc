#include "runtime/aggregate/exact_answer.h"

#include <algorithm>

#include "base/paced.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

constexpr size_t kGroupsAtOnce = 1 << 16;

bool HasFewLeaders(const BoundQuery& query, size_t groups) {
  return !query.order.empty() &&
         RowsReached(query.offset, query.limit) <= std::min(groups, kGroupsAtOnce) / 8;
}

// Quantiles and distinct counts take a pass over their values for each call.
bool PaysToThin(const AggregatePlan& plan, size_t groups) {
  constexpr size_t kFewGroups = 4096;
  const Layout& layout = plan.measures.exact;
  return groups > kFewGroups && layout.lists == 0 && layout.distincts.empty() &&
         (plan.query.having != nullptr || HasFewLeaders(plan.query, groups));
}

// Works out only the keys and aggregates that the expression reads.
Vector ValuesOf(const Expression& expression, const AggregatePlan& plan, const Partial& partial,
                std::span<const uint32_t> slots) {
  const size_t keys = plan.query.keys.size();
  const std::vector<int> read = InputsOf(expression);
  std::vector<Vector> inputs;
  if (std::ranges::any_of(read, [&](size_t input) { return input < keys; }))
    inputs = KeyValues(plan, partial, slots);
  inputs.resize(keys + plan.query.aggregates.size());
  for (const size_t input : read) {
    if (input >= keys) inputs[input] = AggregateValues(plan, input - keys, partial, slots);
  }
  return EvaluateOn(expression, inputs, slots.size());
}

// Keeps the groups that are within the limit by the first key of the order, or tie with one that
// is.
void KeepLeadersByFirstKey(const AggregatePlan& plan, const Partial& partial, size_t limit,
                           std::vector<uint32_t>& slots) {
  const OrderKey& first = plan.query.order[0];
  if (slots.size() <= limit || limit == 0 || first.expression->type.id == TypeId::kInterval) return;
  const Vector values = ValuesOf(*first.expression, plan, partial, slots);
  const uint32_t last = RowsInOrder({&first, 1}, {&values, 1}, slots.size(), limit).back();
  if (values.IsNull(last)) return;
  size_t kept = 0;
  VisitPhysical(values.type, [&]<typename T>(T) {
    const T* items = values.values<T>().data();
    PacedFor(slots.size(), [&](size_t row) {
      slots[kept] = slots[row];
      const bool is_behind = values.IsNull(row) ? !first.nulls_first
                             : first.descending ? SqlLess(items[row], items[last])
                                                : SqlLess(items[last], items[row]);
      kept += is_behind ? 0 : 1;
    });
  });
  slots.resize(kept);
}

// The groups that pass HAVING and are within the LIMIT among their neighbours. The values of all
// the others then never leave the cache, and most are never worked out. Groups that tie keep their
// order.
std::vector<uint32_t> Contenders(const AggregatePlan& plan, const Partial& partial,
                                 std::span<const uint32_t> slots) {
  const BoundQuery& query = plan.query;
  Shape shape({.order = query.order, .limit = RowsReached(query.offset, query.limit)}, false);
  shape.outputs = {
      MakeInput(static_cast<int>(query.keys.size() + query.aggregates.size()), kLaneType)};
  std::vector<std::vector<uint32_t>> kept((slots.size() + kGroupsAtOnce - 1) / kGroupsAtOnce);
  ForEachInParallel(kept.size(), [&](size_t i) {
    const auto rest = slots.subspan(i * kGroupsAtOnce);
    const auto given = rest.first(std::min(kGroupsAtOnce, rest.size()));
    std::vector<uint32_t>& some = kept[i];
    if (query.having != nullptr) {
      some = RowsWhere(ValuesOf(*query.having, plan, partial, given));
      for (uint32_t& row : some) row = given[row];
    } else {
      some.assign(given.begin(), given.end());
    }
    if (!HasFewLeaders(query, slots.size())) return;
    KeepLeadersByFirstKey(plan, partial, *shape.limit, some);
    std::vector<Vector> inputs = GroupValues(plan, partial, some);
    std::ranges::copy(some, inputs.emplace_back(kLaneType, some.size()).integers.begin());
    const Answer leaders = ShapeAnswer(shape, std::move(inputs), some.size());
    some = {leaders.columns[0].integers.begin(), leaders.columns[0].integers.end()};
  });
  std::vector<uint32_t> contenders;
  for (const std::vector<uint32_t>& some : kept) PacedAppend(contenders, some);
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
