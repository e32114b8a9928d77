#include "runtime/stored/bias.h"

#include <fmt/core.h>

#include "base/types.h"
#include "planner/source.h"
#include "planner/statement.h"
#include "storage/table.h"

namespace circa {
namespace {

const Expression& BeforeCast(const Expression& expression) {
  const bool widens = expression.op == Op::kCast && expression.type.id == TypeId::kDouble &&
                      !IsText(expression.children[0]->type);
  return widens ? *expression.children[0] : expression;
}

}  // namespace

ExpressionPtr BindBias(std::string_view text, const std::vector<Field>& fields) {
  if (text.empty()) return nullptr;
  const auto table = std::make_shared<const Table>("sampled", fields);
  try {
    // A stored sample must not depend on the settings of whoever appends to it.
    const BoundQuery query = Bind(
        ParseStatement(fmt::format("SELECT sum(({})) FROM sampled", text)),
        [&](std::string_view) { return table; }, {}, TimeZone::Named("UTC"));
    return query.aggregates.at(0).argument;
  } catch (const Error& error) {
    // Its position is one in a statement that the user has not seen.
    std::string_view cause = error.what();
    if (cause.starts_with("line ")) cause.remove_prefix(cause.find(": ") + 2);
    throw Error(fmt::format("cannot bias a sample by {}: {}", Cite(text), cause));
  }
}

bool IsBias(const ExpressionPtr& argument, const ExpressionPtr& bias) {
  return argument != nullptr && bias != nullptr &&
         SameExpression(BeforeCast(*argument), BeforeCast(*bias));
}

}  // namespace circa
