#include "runtime/walk/walk_plan.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/random.h"
#include "expression/evaluate.h"
#include "expression/node.h"
#include "expression/rewrite.h"
#include "runtime/join/wide_table.h"

namespace circa {
namespace {

ExpressionPtr PlaceIn(size_t relation) { return MakeInput(static_cast<int>(relation), kLaneType); }

ExpressionPtr HasPartnerIn(size_t relation) {
  const ExpressionPtr has_none =
      scalar::MakeNode(Op::kIsNull, scalar::kBoolean, {PlaceIn(relation)});
  return scalar::MakeNode(Op::kNot, scalar::kBoolean, {has_none});
}

std::vector<const Vector*> PointersTo(const std::vector<Vector>& vectors) {
  std::vector<const Vector*> pointers;
  pointers.reserve(vectors.size());
  for (const Vector& vector : vectors) pointers.push_back(&vector);
  return pointers;
}

// One value is fetched from anywhere in memory.
void AddFetch(Work& work) {
  work[Step::kMainByte] += kCacheLine;
  work[Step::kEvaluation] += 1;
}

}  // namespace

Vector Walks::ValuesOf(const Expression& expression) const {
  return Evaluate(expression, PointersTo(places), size());
}

std::vector<uint32_t> Walks::Where(const Expression& condition) const {
  const Vector truth = ValuesOf(condition);
  std::vector<uint32_t> rows(size());
  size_t count = 0;
  for (uint32_t row = 0; row < size(); ++row) {
    rows[count] = row;
    count +=
        static_cast<size_t>(!truth.IsNull(row)) & static_cast<size_t>(truth.integers[row] != 0);
  }
  rows.resize(count);
  return rows;
}

void Walks::Keep(std::span<const uint32_t> rows) {
  if (rows.size() == size()) return;
  for (Vector& reached : places) {
    if (reached.size > 0) reached = reached.Take(rows);
  }
  for (size_t i = 0; i < rows.size(); ++i) weights[i] = weights[rows[i]];
  weights.resize(rows.size());
}

void WalkPlan::Hop::Find(const Walks& walks, uint32_t* entries) const {
  std::vector<Vector> values;
  for (const ExpressionPtr& probe : probes) values.push_back(walks.ValuesOf(*probe));
  index->keys().Find(PointersTo(values), walks.size(), entries);
}

WalkPlan::WalkPlan(const BoundQuery& query, const JoinOrder& order, bool filters_root,
                   DerivedCache& cache) {
  const Relation& root = query.relations[order.root];
  std::vector<ExpressionPtr> own;
  std::vector<ExpressionPtr> others;
  for (const ExpressionPtr& condition : order.conditions) {
    (filters_root && ReadsOnly(root, *condition) ? own : others).push_back(condition);
  }
  hops_.push_back({.relation = order.root,
                   .index = KeyIndex::Of(root.table, {}, OverTable(root, AllOf(own)), cache),
                   .multiplies = true});
  const auto lower = [&](const ExpressionPtr& expression) {
    return Lower(expression, query, cache);
  };
  for (const JoinStep& step : order.steps) {
    Hop& hop = hops_.emplace_back(Hop{step.relation, step.index});
    hop.is_outer = query.relations[step.relation].kind != JoinKind::kInner;
    hop.multiplies = step.multiplies;
    for (const ExpressionPtr& probe : step.probes) hop.probes.push_back(lower(probe));
    if (step.residual) hop.residual = AllOf({HasPartnerIn(step.relation), lower(step.residual)});
    work_[Step::kHash] += 2;
    AddFetch(work_);
  }
  for (const Hop& hop : hops_)
    most_weight_ *= hop.multiplies ? std::max(hop.index->fan_out(), 1U) : 1;
  for (const ExpressionPtr& condition : others) {
    auto last = hops_.begin();
    for (const size_t relation : RelationsOf(query, *condition))
      last = std::max(last, std::ranges::find(hops_, relation, &Hop::relation));
    last->conditions.push_back(lower(condition));
    work_[Step::kEvaluation] += 1;
  }
  for (const ExpressionPtr& key : query.keys) keys_.push_back(lower(key));
  work_[Step::kEvaluation] += 1 + 4.0 * static_cast<double>(keys_.size());

  const std::vector<ValueRange> any_places(hops_.size());
  for (const Aggregate& aggregate : query.aggregates) {
    Measure& measure = measures_.emplace_back(Measure{lower(aggregate.argument)});
    if (aggregate.function != AggregateFunction::kCount)
      measure.extent = RangeOf(*measure.value, any_places).bounds;
    if (aggregate.filter != nullptr) {
      measure.value = OnlyWhere(lower(aggregate.filter),
                                measure.value ? measure.value : scalar::MakeBoolean(true));
    }
    work_[Step::kHash] += 1;
  }
  if (query.budget.groups_above > 0) measures_.emplace_back();
}

ExpressionPtr WalkPlan::Lower(const ExpressionPtr& expression, const BoundQuery& query,
                              DerivedCache& cache) {
  return ReplaceInputs(expression, [&](const ExpressionPtr& input) {
    const size_t number = RelationOf(query, input->index);
    const Relation& relation = query.relations[number];
    if (input->index == relation.mark()) return HasPartnerIn(number);
    std::shared_ptr<const PlaceValues>& values = columns_[input->index];
    if (values == nullptr) {
      const KeyIndex& index = *std::ranges::find(hops_, number, &Hop::relation)->index;
      const ExpressionPtr column = OverTable(relation, input);
      const Lineage lineage =
          Lineage{"values"} + index.lineage() + WideTable(relation.table).LineageOf(*column);
      values = cache.Get<PlaceValues>(lineage, [&] {
        return std::make_shared<PlaceValues>(index, *relation.table, column, cache);
      });
      AddFetch(work_);
    }
    return PlaceValues::At(values, PlaceIn(number));
  });
}

void WalkPlan::Advance(const Hop& hop, uint64_t stream, uint64_t first, Walks& walks) {
  const KeyIndex& index = *hop.index;
  std::array<uint32_t, kTileRows> entries;
  hop.Find(walks, entries.data());
  Vector& places = walks.places[hop.relation];
  places.Reset(kLaneType, walks.size());
  places.valid.resize(walks.size());
  const uint32_t most = hop.multiplies ? UINT32_MAX : 1;
  for (size_t row = 0; row < walks.size(); ++row) {
    const uint32_t partners = std::min(index.RowsOf(entries[row]), most);
    places.integers[row] = index.FirstPlace(entries[row]) +
                           static_cast<int64_t>(Below(RandomAt(stream, first + row), partners));
    places.valid[row] = partners > 0 ? 1 : 0;
    walks.weights[row] *= std::max(partners, 1U);
  }
  if (hop.residual != nullptr) {
    const std::vector<uint32_t> met = walks.Where(*hop.residual);
    std::ranges::fill(places.valid, 0);
    for (const uint32_t row : met) places.valid[row] = 1;
  }
  const bool all_matched = std::ranges::count(places.valid, 0) == 0;
  if (!all_matched && !hop.is_outer) walks.Keep(walks.Where(*HasPartnerIn(hop.relation)));
  if (all_matched || !hop.is_outer) places.valid.clear();
}

Walks WalkPlan::Walk(uint64_t stream, uint64_t first, size_t count, double& pairs) const {
  Walks walks(hops_.size());
  walks.weights.assign(count, 1);
  for (size_t i = 0; i < hops_.size() && walks.size() > 0; ++i) {
    Advance(hops_[i], RandomAt(stream, i), first, walks);
    if (i > 0 && hops_[i].multiplies)
      pairs += std::reduce(walks.weights.begin(), walks.weights.end());
    for (const ExpressionPtr& condition : hops_[i].conditions) {
      if (walks.size() > 0) walks.Keep(walks.Where(*condition));
    }
  }
  return walks;
}

uint64_t WalkPlan::bytes() const {
  uint64_t bytes = 0;
  for (const Hop& hop : hops_) bytes += hop.index->bytes();
  for (const auto& [input, values] : columns_) bytes += values->bytes();
  return bytes;
}

}  // namespace circa
