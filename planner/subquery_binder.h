// Turns the subqueries in the expressions of one SELECT into values and marks.
#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "planner/bind_context.h"
#include "planner/scope.h"

namespace circa {

class SubqueryBinder {
 public:
  // Binds their SELECTs at once, so that the stack never holds those and a deep expression
  // together. Marks are added to `relations`.
  SubqueryBinder(BindContext& context, const Scope& scope, std::vector<Relation>& relations);

  // `subject` is the left side of an IN, and otherwise null.
  ExpressionPtr Bind(const Syntax& node, const ExpressionPtr& subject);

 private:
  ExpressionPtr BindValue(const Syntax& node, BoundQuery draft);
  ExpressionPtr BindIn(const Syntax& node, BoundQuery draft, const ExpressionPtr& subject);
  // The relation of a mark for the draft's rows, whose first output, if any, is left in `value`.
  Relation RowsOf(const Syntax& node, BoundQuery draft, ExpressionPtr* value);
  // Adds a copy of `rows` that also asks for `condition`, and gives its mark.
  ExpressionPtr AddMark(const Relation& rows, const ExpressionPtr& condition);

  BindContext& context_;
  const Scope& scope_;
  std::vector<Relation>& relations_;
  std::map<size_t, BoundQuery> drafts_;  // by Syntax::id
  std::vector<std::pair<const Syntax*, ExpressionPtr>> bound_;
};

}  // namespace circa
