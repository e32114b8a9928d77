#include "runtime/walk/group_census.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>

#include "base/interrupt.h"
#include "base/paced.h"
#include "circa/error.h"
#include "runtime/walk/walk_tally.h"
#include "storage/domain.h"

namespace circa {
namespace {

using Hop = WalkPlan::Hop;
using Flags = std::vector<uint8_t>;

// The one relation that they read, if there is just one.
std::optional<size_t> OnlyRelationOf(std::vector<ExpressionPtr> expressions) {
  const std::vector<int> inputs = InputsOfAll(std::move(expressions));
  return inputs.size() == 1 ? std::optional<size_t>(inputs[0]) : std::nullopt;
}

// Flags the places that may be part of a row of the join. The one past the last is "no partner".
class Census {
 public:
  explicit Census(const WalkPlan& plan) : hops_(plan.hops()), live_(hops_.size()) {
    for (const Hop& hop : hops_) {
      live_[hop.relation].assign(size_t{hop.index->places()} + 1, 1);
      live_[hop.relation].back() = hop.is_outer ? 1 : 0;
    }
    for (const Hop& hop : hops_) {
      for (const ExpressionPtr& condition : hop.conditions) {
        if (OnlyRelationOf({condition}) == hop.relation) Filter(hop.relation, *condition);
      }
    }
    for (size_t i = hops_.size(); i-- > 1;) ReduceParent(hops_[i]);
    for (const Hop& hop : hops_.subspan(1)) ReduceChild(hop);
  }

  size_t CountKeys(size_t relation, std::span<const ExpressionPtr> keys) {
    KeyNumbers distinct;
    std::array<int64_t, kWalkTile> numbers;
    ForEachLive(relation, [&](const Walks& rows, const int64_t*) {
      distinct.Find(keys, rows, numbers.data());
    });
    return distinct.size();
  }

 private:
  // Calls visit(rows, places) with tiles of the relation's live places.
  template <typename Visit>
  void ForEachLive(size_t relation, const Visit& visit) {
    const Flags& live = live_[relation];
    Walks rows(hops_.size());
    Vector& places = rows.places[relation];
    for (size_t first = 0; first < live.size(); first += kWalkTile) {
      Checkpoint();
      const size_t end = std::min(first + kWalkTile, live.size());
      places.Reset(kLaneType, kWalkTile);
      size_t count = 0;
      for (size_t place = first; place < end; ++place) {
        places.integers[count] = static_cast<int64_t>(place);
        count += live[place];
      }
      if (count == 0) continue;
      places.integers.resize(places.size = count);
      rows.weights.resize(count);
      if (end == live.size() && live.back() != 0) places.SetNull(count - 1);
      visit(rows, places.integers.data());
    }
  }

  // Calls visit(place, entry) for the live places of the relation that the hop starts from.
  template <typename Visit>
  void ForEachProbe(const Hop& hop, size_t parent, const Visit& visit) {
    ForEachLive(parent, [&](const Walks& rows, const int64_t* places) {
      std::array<uint32_t, kWalkTile> entries;
      hop.Find(rows, entries.data());
      for (size_t row = 0; row < rows.size(); ++row) visit(places[row], entries[row]);
    });
  }

  std::span<uint8_t> PartnersOf(const Hop& hop, size_t entry) {
    return std::span(live_[hop.relation])
        .subspan(hop.index->FirstPlace(entry), hop.index->RowsOf(entry));
  }

  void Filter(size_t relation, const Expression& condition) {
    ForEachLive(relation, [&](const Walks& rows, const int64_t* places) {
      for (size_t row = 0; row < rows.size(); ++row) live_[relation][places[row]] = 0;
      for (const uint32_t row : rows.Where(condition)) live_[relation][places[row]] = 1;
    });
  }

  void ReduceParent(const Hop& hop) {
    const std::optional<size_t> parent = OnlyRelationOf(hop.probes);
    if (!parent) return;
    const uint8_t may_miss = live_[hop.relation].back();
    Flags leads_on(size_t{hop.index->entries()} + 1, may_miss);
    PacedFor(hop.index->entries(), [&](size_t entry) {
      const std::span<uint8_t> partners = PartnersOf(hop, entry);
      leads_on[entry] =
          std::ranges::find(partners, 1) != partners.end() || (hop.residual && may_miss != 0);
    });
    ForEachProbe(hop, *parent,
                 [live = live_[*parent].data(), &leads_on](int64_t place, uint32_t entry) {
                   live[place] = leads_on[entry];
                 });
  }

  void ReduceChild(const Hop& hop) {
    const std::optional<size_t> parent = OnlyRelationOf(hop.probes);
    if (!parent) return;
    Flags reached(size_t{hop.index->entries()} + 1);
    ForEachProbe(hop, *parent, [&](int64_t, uint32_t entry) { reached[entry] = 1; });
    PacedFor(hop.index->entries(), [&](size_t entry) {
      if (reached[entry] == 0) std::ranges::fill(PartnersOf(hop, entry), 0);
    });
    if (hop.residual == nullptr) live_[hop.relation].back() &= reached.back();
  }

  std::span<const Hop> hops_;
  std::vector<Flags> live_;  // by relation
};

}  // namespace

double MostGroupsByDomains(const BoundQuery& query) {
  double groups = 1;
  // Each group has values of its own in the columns that its keys read.
  for (const int input : InputsOfAll(query.keys)) {
    const Relation& relation = query.relations[RelationOf(query, input)];
    if (input == relation.mark()) {
      groups *= 2;
      continue;
    }

    const Domain* domain = DomainOf(*relation.table, input - relation.first);
    if (domain == nullptr || !domain->countable()) return kInfinity;
    const bool has_null = domain->has_nulls() || relation.kind != JoinKind::kInner;
    groups *= static_cast<double>(domain->size()) + (has_null ? 1 : 0);
  }
  return groups;
}

double MostGroupsBySemiJoins(const WalkPlan& plan) {
  std::map<size_t, std::vector<ExpressionPtr>> keys;
  for (const ExpressionPtr& key : plan.keys()) {
    if (InputsOf(*key).size() > 1) return kInfinity;
    keys[OnlyRelationOf({key}).value_or(plan.hops()[0].relation)].push_back(key);
  }
  try {
    Census census(plan);
    double groups = 1;
    for (const auto& [relation, own] : keys)
      groups *= static_cast<double>(census.CountKeys(relation, own));
    return groups;
  } catch (const Error&) {
    return kInfinity;  // only a row that the join reaches may raise the error
  }
}

Work SemiJoinWork(const WalkPlan& plan) {
  Work work;
  for (const Hop& hop : plan.hops()) work[Step::kEvaluation] += 6.0 * hop.index->places();
  return work;
}

}  // namespace circa
