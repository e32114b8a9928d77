#include "runtime/join/join_order.h"

#include <algorithm>
#include <map>
#include <optional>

#include "expression/rewrite.h"
#include "planner/query_rewrite.h"

namespace circa {
namespace {

// Conditions, by what they mean for adding one relation to those that are joined.
struct Terms {
  std::vector<ExpressionPtr> equalities;
  std::vector<ExpressionPtr> keys;
  std::vector<ExpressionPtr> probes;
  std::vector<ExpressionPtr> own;
  std::vector<ExpressionPtr> others;  // that do not read it
  std::vector<ExpressionPtr> mixed;
};

// False only if no row can raise an error.
bool MayFail(const BoundQuery& query, const ExpressionPtr& expression) {
  if (expression == nullptr || expression->children.empty()) return false;
  if (NeverFails(expression->op)) {
    return std::ranges::any_of(expression->children,
                               [&](const ExpressionPtr& child) { return MayFail(query, child); });
  }
  const auto own = std::ranges::find_if(
      query.relations, [&](const Relation& relation) { return ReadsOnly(relation, *expression); });
  if (own == query.relations.end()) return true;
  Program program(*own->table);
  return program[program.Add(OverTable(*own, expression))].may_fail;
}

// Whether a condition may be true where all that it reads is NULL.
bool MayPassNulls(const ExpressionPtr& condition) {
  const auto null = [](const ExpressionPtr& input) {
    return MakeConstant(Value::Null(input->type));
  };
  return RangeOf(*ReplaceInputs(condition, null), {}).bounds.Contains(1);
}

class Orderer {
 public:
  Orderer(const BoundQuery& query, size_t root, DerivedCache& cache)
      : query_(query),
        cache_(cache),
        is_joined_(query.relations.size()),
        conditions_(Conjuncts(query.filter)) {
    is_joined_[order_.root = root] = true;
    // WHERE follows ON in the filter, and yet guards it.
    std::ranges::stable_partition(conditions_, [&](const ExpressionPtr& condition) {
      return RelationsOf(query, *condition).size() < 2 || !MayFail(query, condition);
    });
  }

  const JoinOrder& Extend(bool may_multiply) {
    while (auto step = Next(may_multiply)) order_.steps.push_back(std::move(*step));
    order_.conditions = conditions_;
    return order_;
  }

 private:
  // Joins that keep the number of rows come first. Nothing once all are joined, or if only
  // multiplying ones are left and those are not wanted.
  std::optional<JoinStep> Next(bool may_multiply) {
    for (size_t i = 0; i < is_joined_.size(); ++i) {
      if (auto step = is_joined_[i] ? std::nullopt : TryKeyJoin(i)) return Take(std::move(*step));
    }
    std::optional<JoinStep> best;
    const auto growth = [](const JoinStep& step) {
      return std::pair(step.keys.empty(),
                       step.index->places() / std::max(1.0, 1.0 * step.index->entries()));
    };
    for (size_t i = 0; i < is_joined_.size() && may_multiply; ++i) {
      if (is_joined_[i] || !IsReady(i)) continue;
      const JoinStep& step = AnyJoin(i);
      if (!best || growth(step) < growth(*best)) best = step;
    }
    return best ? std::optional(Take(std::move(*best))) : std::nullopt;
  }

  const Relation& At(size_t relation) const { return query_.relations[relation]; }

  bool ReadsJoined(const Expression& expression, std::optional<size_t> also = std::nullopt) const {
    return std::ranges::all_of(RelationsOf(query_, expression), [&](size_t relation) {
      return is_joined_[relation] || relation == also;
    });
  }

  bool IsReady(size_t relation) const {
    return At(relation).on == nullptr || ReadsJoined(*At(relation).on, relation);
  }

  bool KeysMayFail(const Terms& terms) const {
    return std::ranges::any_of(terms.keys,
                               [&](const ExpressionPtr& key) { return MayFail(query_, key); });
  }

  Terms TermsFor(size_t relation) const {
    const auto is_own = [&](const Expression& expression) {
      return ReadsOnly(At(relation), expression);
    };
    const auto is_key = [&](const Expression& key, const Expression& probe) {
      // Equal intervals may be stored differently.
      return is_own(key) && key.type.id != TypeId::kInterval && !InputsOf(probe).empty() &&
             ReadsJoined(probe);
    };
    Terms terms;
    const bool is_inner = At(relation).kind == JoinKind::kInner;
    for (const ExpressionPtr& term : is_inner ? conditions_ : Conjuncts(At(relation).on)) {
      const auto& sides = term->children;
      const bool is_equality = term->op == Op::kEqual;
      if (const size_t side = is_equality && is_key(*sides[1], *sides[0]) ? 1 : 0;
          is_equality && is_key(*sides[side], *sides[1 - side])) {
        terms.equalities.push_back(term);
        terms.keys.push_back(sides[side]);
        terms.probes.push_back(sides[1 - side]);
      } else {
        (is_own(*term)        ? terms.own
         : ReadsJoined(*term) ? terms.others
                              : terms.mixed)
            .push_back(term);
      }
    }
    return terms;
  }

  std::vector<ExpressionPtr> Local(size_t relation, std::vector<ExpressionPtr> keys) const {
    for (ExpressionPtr& key : keys) key = OverTable(At(relation), key);
    return keys;
  }

  std::optional<JoinStep> TryKeyJoin(size_t relation) {
    if (!IsReady(relation)) return std::nullopt;
    const Terms terms = TermsFor(relation);
    if (At(relation).kind != JoinKind::kInner || (!terms.own.empty() && KeysMayFail(terms))) {
      const JoinStep& step = AnyJoin(relation);
      return step.multiplies ? std::nullopt : std::optional(step);
    }
    // Its own conditions are left to the scan, so that its index serves any query.
    const auto unique_by = [&](std::vector<ExpressionPtr> keys, std::vector<ExpressionPtr> probes) {
      auto index = KeyIndex::IfUnique(At(relation).table, Local(relation, keys), cache_);
      return index ? std::optional(
                         JoinStep{relation, std::move(index), std::move(keys), std::move(probes)})
                   : std::nullopt;
    };
    for (size_t i = 0; i < terms.keys.size(); ++i) {
      if (auto step = unique_by({terms.keys[i]}, {terms.probes[i]})) return step;
    }
    const bool is_composite =
        terms.keys.size() > 1 || (terms.keys.empty() && At(relation).table->rows <= 1);
    return is_composite ? unique_by(terms.keys, terms.probes) : std::nullopt;
  }

  // By all of its equalities, among the rows that meet its own conditions.
  const JoinStep& AnyJoin(size_t relation) {
    Terms terms = TermsFor(relation);
    const auto [known, is_new] = tried_.try_emplace({relation, terms.keys.size()});
    JoinStep& step = known->second;
    if (!is_new) return step;
    const Relation& joined = At(relation);
    if (joined.kind == JoinKind::kLeft && KeysMayFail(terms)) {
      // A partner that such a condition drops is as good as none.
      for (const ExpressionPtr& condition : conditions_) {
        if (ReadsOnly(joined, *condition) && !MayPassNulls(condition))
          terms.own.push_back(condition);
      }
    }
    const bool reads_rows = joined.kind != JoinKind::kMark || !terms.mixed.empty();
    const auto index_by = [&](const std::vector<ExpressionPtr>& keys) {
      return KeyIndex::Of(joined.table, Local(relation, keys), OverTable(joined, AllOf(terms.own)),
                          cache_, reads_rows ? KeyIndex::Kind::kRows : KeyIndex::Kind::kKeysAlone);
    };
    step = {relation, index_by(terms.keys), terms.keys, terms.probes, AllOf(terms.own)};
    step.multiplies = joined.kind != JoinKind::kMark && !step.index->is_unique();
    if (joined.kind == JoinKind::kInner) return step;
    step.residual = AllOf({AllOf(terms.others), AllOf(terms.mixed)});
    step.tests_partners = !terms.mixed.empty() && !step.index->is_unique();
    if (step.multiplies && step.residual != nullptr) {
      // A condition on the other side becomes one more part of the key.
      const ExpressionPtr always = MakeConstant(Value::Boolean(true));
      step.keys.push_back(always);
      step.probes.push_back(terms.others.empty() ? always : AllOf(terms.others));
      step.residual = AllOf(terms.mixed);
      step.index = index_by(step.keys);
    }
    return step;
  }

  // What a row has to meet for its partner in the relation to matter, as far as that is known yet.
  ExpressionPtr GuardFor(size_t relation) const {
    std::vector<ExpressionPtr> parts;
    for (const JoinStep& step : order_.steps) {
      if (At(step.relation).kind == JoinKind::kInner) parts.push_back(MarkInput(At(step.relation)));
    }
    for (const ExpressionPtr& condition : conditions_) {
      if (ReadsJoined(*condition)) parts.push_back(condition);
    }
    if (At(relation).kind != JoinKind::kInner) parts.push_back(AllOf(TermsFor(relation).others));
    return AllOf(std::move(parts));
  }

  // Removes the conditions that the step sees to.
  JoinStep Take(JoinStep step) {
    if (At(step.relation).kind == JoinKind::kInner) {
      const Terms terms = TermsFor(step.relation);
      for (size_t i = 0; i < terms.keys.size(); ++i) {
        for (size_t k = 0; k < step.keys.size(); ++k) {
          if (terms.keys[i] == step.keys[k] && terms.probes[i] == step.probes[k])
            std::erase(conditions_, terms.equalities[i]);
        }
      }
      for (const ExpressionPtr& own :
           step.filter != nullptr ? terms.own : std::vector<ExpressionPtr>())
        std::erase(conditions_, own);
    }
    const auto protect = [&](ExpressionPtr& part) {
      if (ExpressionPtr guard = MayFail(query_, part) ? GuardFor(step.relation) : nullptr)
        part = OnlyWhere(std::move(guard), part);
    };
    std::ranges::for_each(step.probes, protect);
    protect(step.residual);
    is_joined_[step.relation] = true;
    return step;
  }

  const BoundQuery& query_;
  DerivedCache& cache_;
  JoinOrder order_;
  std::vector<bool> is_joined_;
  std::vector<ExpressionPtr> conditions_;
  std::map<std::pair<size_t, size_t>, JoinStep> tried_;  // by relation and number of keys
};

}  // namespace

size_t RelationOf(const BoundQuery& query, int input) {
  const auto holds = [&](const Relation& relation) {
    return relation.first <= input && input <= relation.mark();
  };
  return std::ranges::find_if(query.relations, holds) - query.relations.begin();
}

std::vector<size_t> RelationsOf(const BoundQuery& query, const Expression& expression) {
  std::vector<size_t> relations;
  for (const int input : InputsOf(expression)) relations.push_back(RelationOf(query, input));
  std::ranges::sort(relations);
  relations.erase(std::unique(relations.begin(), relations.end()), relations.end());
  return relations;
}

bool ReadsOnly(const Relation& relation, const Expression& expression) {
  const std::vector<int> inputs = InputsOf(expression);
  return !inputs.empty() && inputs.front() >= relation.first && inputs.back() < relation.mark();
}

ExpressionPtr OverTable(const Relation& relation, const ExpressionPtr& expression) {
  return ReplaceInputs(expression, [&](const ExpressionPtr& input) {
    return MakeInput(input->index - relation.first, input->type);
  });
}

// The root is the largest table that all others can be looked up from, or else the largest.
JoinOrder::JoinOrder(const BoundQuery& query, DerivedCache& cache) {
  std::vector<size_t> roots;
  for (size_t i = 0; i < query.relations.size(); ++i) {
    if (query.relations[i].kind == JoinKind::kInner) roots.push_back(i);
  }
  std::ranges::stable_sort(roots, std::greater<>(),
                           [&](size_t i) { return query.relations[i].table->rows; });
  const auto is_inner = [&](const JoinStep& step) {
    return query.relations[step.relation].kind == JoinKind::kInner;
  };
  for (const size_t candidate : roots) {
    Orderer orderer(query, candidate, cache);
    if (std::ranges::count_if(orderer.Extend(false).steps, is_inner) + 1 < std::ssize(roots))
      continue;
    *this = orderer.Extend(true);
    return;
  }
  *this = Orderer(query, roots[0], cache).Extend(true);
}

JoinOrder::JoinOrder(const BoundQuery& query, size_t root_relation, DerivedCache& cache)
    : JoinOrder(Orderer(query, root_relation, cache).Extend(true)) {}

bool JoinOrder::multiplies() const { return std::ranges::any_of(steps, &JoinStep::multiplies); }

}  // namespace circa
