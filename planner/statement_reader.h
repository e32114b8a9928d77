#pragma once

#include <pg_query/pg_query.pb-c.h>

#include <optional>

#include "circa/budget.h"
#include "planner/statement.h"
#include "planner/translation.h"

namespace circa {

// Converts a statement of PostgreSQL's parse tree, and refuses whatever it does not handle.
ParsedStatement ReadStatement(const Translation& translation, const PgQuery__Node& statement,
                              const std::optional<Budget>& budget);

}  // namespace circa
