#include "runtime/seek/bounded_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/interrupt.h"
#include "expression/rewrite.h"
#include "planner/source.h"
#include "runtime/join/join_order.h"
#include "runtime/seek/equalities.h"

namespace circa {
namespace {

// A table of at most this many rows is bounded by its size.
constexpr uint64_t kSmallTableRows = kTileRows;
// Each branch of an OR is planned on its own, if there are no more than this.
constexpr size_t kMostBranches = 256;

// What a row of one relation meets if it matters.
struct Demands {
  std::vector<ExpressionPtr> conditions;
  Equalities equalities;
  ExpressionPtr own;  // the part that reads it alone, over its table
};

// The filter holds for every row of the result. So does the ON of a relation that the filter needs
// a partner in; any other ON speaks only of that relation's rows.
std::vector<Demands> DemandsOf(const BoundQuery& query) {
  std::vector<ExpressionPtr> shared = Conjuncts(query.filter);
  Equalities equalities(shared);
  std::vector<bool> is_needed(query.relations.size());
  for (size_t i = query.relations.size(); i-- > 0;) {
    const Relation& relation = query.relations[i];
    const auto is_mark = [&](const ExpressionPtr& term) {
      return term->op == Op::kInput && term->index == relation.mark();
    };
    is_needed[i] = relation.kind == JoinKind::kInner || std::ranges::any_of(shared, is_mark) ||
                   equalities.Constrain(relation.first, relation.mark());
    if (!is_needed[i]) continue;
    for (const ExpressionPtr& term : Conjuncts(relation.on))
      equalities.Add(shared.emplace_back(term));
  }
  std::vector<Demands> all;
  for (size_t i = 0; i < query.relations.size(); ++i) {
    const Relation& relation = query.relations[i];
    Demands& demands = all.emplace_back(shared, equalities);
    std::vector<ExpressionPtr> own = is_needed[i] ? shared : Conjuncts(relation.on);
    for (size_t k = 0; k < own.size() && !is_needed[i]; ++k)
      demands.equalities.Add(demands.conditions.emplace_back(own[k]));
    std::erase_if(own, [&](const ExpressionPtr& term) { return !ReadsOnly(relation, *term); });
    demands.own = OverTable(relation, AllOf(std::move(own)));
  }
  return all;
}

// Takes the relation with the least bound next, since none that follows can lower that.
class Chase {
 public:
  // Without `compiler` it builds no index, and only finds out which relations are bounded.
  Chase(const BoundQuery& query, std::span<const Demands> demands, const Compiler* compiler)
      : query_(query), demands_(demands), compiler_(compiler), bounds_(query.relations.size()) {
    while (true) {
      std::optional<RelationAccess> next;
      for (size_t i = 0; i < bounds_.size(); ++i) {
        Checkpoint();
        if (!bounds_[i]) KeepLeast(AccessTo(i), next);
      }
      if (!next) return;
      bounds_[next->relation] = next->bound;
      accesses.push_back(std::move(*next));
    }
  }

  bool IsBounded(size_t relation) const { return bounds_[relation].has_value(); }

  std::vector<RelationAccess> accesses;

 private:
  static void KeepLeast(std::optional<RelationAccess> access, std::optional<RelationAccess>& best) {
    if (access && (!best || access->bound < best->bound)) best = std::move(access);
  }

  std::optional<RelationAccess> AccessTo(size_t relation) const {
    const Demands& demands = demands_[relation];
    const uint64_t rows = query_.relations[relation].table->rows;
    std::optional<RelationAccess> best = ByOneIndex(relation, demands.equalities);
    for (const ExpressionPtr& term : demands.conditions) {
      if (term->op == Op::kOr && term->children.size() <= kMostBranches)
        KeepLeast(ByBranches(relation, *term), best);
    }
    if (!best && rows <= kSmallTableRows) best = RelationAccess{relation, {}, kInfinity};
    if (!best) return std::nullopt;
    best->bound = std::min(best->bound, static_cast<double>(rows));
    best->filter = demands.own;
    return best;
  }

  std::optional<RelationAccess> ByBranches(size_t relation, const Expression& choice) const {
    RelationAccess all{relation};
    for (const ExpressionPtr& branch : choice.children) {
      Equalities equalities = demands_[relation].equalities;
      equalities.Add(branch);
      std::optional<RelationAccess> one = ByOneIndex(relation, equalities);
      if (!one) return std::nullopt;
      all.bound += one->bound;
      all.probes.push_back(std::move(one->probes[0]));
    }
    return all;
  }

  std::optional<RelationAccess> ByOneIndex(size_t relation, const Equalities& equalities) const {
    std::optional<RelationAccess> best;
    for (const auto& declaration : query_.relations[relation].table->indexes)
      KeepLeast(Through(*declaration, relation, equalities), best);
    return best;
  }

  std::optional<RelationAccess> Through(const StoredIndex& declaration, size_t relation,
                                        const Equalities& equalities) const {
    const Relation& target = query_.relations[relation];
    IndexProbe probe{&declaration};
    double keys = 1;
    std::vector<std::optional<double>> factors = bounds_;
    for (const int column : declaration.columns) {
      const std::vector<int> peers = equalities.Peers(target.first + column);
      KeyPart part{equalities.Constants(peers)};
      double factor =
          part.constants != nullptr ? static_cast<double>(part.constants->size) : kInfinity;
      for (const int peer : peers) {
        const size_t source = RelationOf(query_, peer);
        const std::optional<double> other = factors[source];
        if (!other || *other >= factor || peer == query_.relations[source].mark()) continue;
        factor = *other;
        part = {.input = peer};
      }
      if (factor == kInfinity) return std::nullopt;
      if (part.constants == nullptr) factors[RelationOf(query_, part.input)] = 1;
      keys *= factor;
      probe.parts.push_back(std::move(part));
    }
    if (compiler_ != nullptr) {
      probe.index = SeekIndex::Of(target.table, declaration, *compiler_->cache);
      keys *= static_cast<double>(probe.index->fan_out());
    }
    return RelationAccess{relation, {std::move(probe)}, keys};
  }

  const BoundQuery& query_;
  std::span<const Demands> demands_;
  const Compiler* compiler_;
  std::vector<std::optional<double>> bounds_;
};

// Names the columns that an index could be looked up by, where there are any.
std::string WhyUnbounded(const BoundQuery& query, std::span<const Demands> demands,
                         const Chase& chase) {
  std::vector<std::string> tables;
  for (size_t i = 0; i < query.relations.size(); ++i) {
    if (chase.IsBounded(i)) continue;
    const Relation& relation = query.relations[i];
    const std::string table =
        Cite(relation.table->name.empty() ? relation.name : relation.table->name);
    std::vector<std::string_view> fixed;
    for (int input = relation.first; input < relation.mark(); ++input) {
      const std::vector<int> peers = demands[i].equalities.Peers(input);
      if (demands[i].equalities.Constants(peers) != nullptr ||
          std::ranges::any_of(peers,
                              [&](int peer) { return chase.IsBounded(RelationOf(query, peer)); }))
        fixed.push_back(relation.fields[input - relation.first].name);
    }
    if (relation.table->name.empty())
      return fmt::format("not bounded: {} is a derived table, which has no index", table);
    if (!fixed.empty())
      return fmt::format("not bounded: table {} lacks an index on {}", table,
                         fmt::join(fixed, " or "));
    tables.push_back(table);
  }
  return fmt::format("not bounded: no equality fixes a column of table {}",
                     fmt::join(tables, " or "));
}

}  // namespace

BoundedPlan::BoundedPlan(const BoundQuery& query, const Compiler& compiler) {
  const std::vector<Demands> demands = DemandsOf(query);
  if (const Chase trial(query, demands, nullptr); trial.accesses.size() < query.relations.size()) {
    obstacle = WhyUnbounded(query, demands, trial);
    return;
  }
  accesses = Chase(query, demands, &compiler).accesses;
  for (const RelationAccess& access : accesses) {
    for (const IndexProbe& probe : access.probes) {
      for (const KeyPart& part : probe.parts) {
        if (part.constants == nullptr)
          std::ranges::find(accesses, RelationOf(query, part.input), &RelationAccess::relation)
              ->feeds = true;
      }
    }
  }
}

double BoundedPlan::bound() const {
  double rows = 0;
  for (const RelationAccess& access : accesses) rows += access.bound;
  return rows;
}

std::string BoundedPlan::Describe(const BoundQuery& query) const {
  std::vector<std::string> steps;
  for (const RelationAccess& access : accesses) {
    std::vector<std::string_view> names;
    for (const IndexProbe& probe : access.probes) {
      if (std::ranges::count(names, probe.declaration->name) == 0)
        names.push_back(probe.declaration->name);
    }
    steps.push_back(
        fmt::format("{:.0f} of {} {}{}", access.bound, query.relations[access.relation].name,
                    names.empty() ? "by its size" : "through ", fmt::join(names, " and ")));
  }
  const bool has_derived = std::ranges::any_of(
      query.relations, [](const Relation& relation) { return relation.table->name.empty(); });
  return fmt::format("bounded{} by {:.0f} row{}: {}",
                     has_derived ? ", once its derived tables are computed," : "", bound(),
                     bound() == 1 ? "" : "s", fmt::join(steps, ", then "));
}

}  // namespace circa
