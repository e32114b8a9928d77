// What the SELECTs of one statement share while they are bound.
//
// Until it is sealed, a BoundQuery is a draft: its relations number their inputs through the whole
// statement, its subquery inputs refer to the context's list, and its derived tables are drafts
// too. So relations can move from one query to another, and a correlation is a read of a foreign
// input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "planner/bound_query.h"
#include "planner/limits.h"
#include "planner/source.h"
#include "planner/statement.h"

namespace circa {

struct BindContext {
  // Gives the relation inputs that no other has.
  Relation Number(Relation relation) {
    relation.first = inputs;
    inputs = relation.mark() + 1;
    return relation;
  }
  // Each throws Error at `offset` once the statement has too many.
  void CountTable(size_t offset) {
    if (++tables > kMaxTables) source.FailTooManyTables(offset);
  }
  void CountSelect(size_t offset) {
    if (++selects > kMaxTables) source.FailTooManyTables(offset);
  }
  void CountTerms(int64_t count, size_t offset) {
    terms += count;
    if (terms > kMaxTerms) source.FailTooManyTerms(offset);
  }

  const Source& source;
  const TableFinder& find;
  std::span<const Value> parameters;
  const TimeZone& zone;
  std::vector<std::shared_ptr<const BoundQuery>> subqueries;  // sealed, and distinct
  int inputs = 0;
  int tables = 0;
  int selects = 0;
  int64_t terms = 0;  // that aliases and the columns of merged tables stand for
};

}  // namespace circa
