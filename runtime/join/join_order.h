// Which table a join scans, and how it finds each row's partners in the others.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/join/key_index.h"

namespace circa {

// The relation that an input belongs to.
size_t RelationOf(const BoundQuery& query, int input);
// Those that an expression reads, ascending.
std::vector<size_t> RelationsOf(const BoundQuery& query, const Expression& expression);
// Whether an expression reads this relation's columns, and nothing else.
bool ReadsOnly(const Relation& relation, const Expression& expression);
// Such an expression, as one of the relation's table. Null stays null.
ExpressionPtr OverTable(const Relation& relation, const ExpressionPtr& expression);

// Expressions are over the query's inputs. A probe or a residual that may fail is NULL, without
// being computed, for a row that the query drops before the step.
struct JoinStep {
  size_t relation = 0;
  // The relation's rows that pass `filter`, by `keys`.
  std::shared_ptr<const KeyIndex> index;
  std::vector<ExpressionPtr> keys;
  std::vector<ExpressionPtr> probes;  // what they equal in the relations before it
  ExpressionPtr filter;               // may be null
  // What else a partner has to meet. Always null if the relation is kInner.
  ExpressionPtr residual;
  bool multiplies = false;  // a row may have several partners, and is repeated for each
  bool tests_partners =
      false;  // the residual may hold for some of a key's rows, and not for others
};

struct JoinOrder {
  JoinOrder() = default;
  // Every relation is stored. It builds the indexes, on the threads of the calling arena, and takes
  // a root from which no step multiplies if there is one.
  JoinOrder(const BoundQuery& query, DerivedCache& cache);
  JoinOrder(const BoundQuery& query, size_t root_relation, DerivedCache& cache);

  bool multiplies() const;

  size_t root = 0;
  std::vector<JoinStep> steps;
  // The rest of the query's filter. A row that an inner step finds no partner for is dropped too.
  std::vector<ExpressionPtr> conditions;
};

}  // namespace circa
