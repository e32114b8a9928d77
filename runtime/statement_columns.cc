#include "circa/database.h"
#include "planner/declaration.h"
#include "runtime/engine.h"

namespace circa {

std::vector<ResultColumn> Statement::Columns(const std::vector<Value>& parameters) const {
  const ParsedStatement& statement = parsed_->statement;
  // The columns of EXPLAIN and of a listing depend on what they find.
  const auto by_running = [&] { return Query({.parameters = parameters}).columns(); };
  switch (statement.kind) {
    case StatementKind::kSelect: {
      if (statement.explain != Explain::kNo) return by_running();
      const auto plan = engine_->Plan(*parsed_, parameters);
      return *plan->columns[plan->has_budget ? 1 : 0];
    }
    case StatementKind::kDeclaration: {
      const Declaration::Verb verb = statement.declaration->verb;
      if (verb == Declaration::Verb::kShow || verb == Declaration::Verb::kAdvise)
        return by_running();
      return {};
    }
    case StatementKind::kDelete:
      return {{"Count", {TypeId::kBigInt}}};
    default:
      return {};
  }
}

}  // namespace circa
