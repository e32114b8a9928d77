// Converts a SELECT of PostgreSQL's parse tree to Syntax, and refuses whatever it does not handle.
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "planner/syntax.h"
#include "planner/translation.h"

namespace circa {

// The tables that WITH has defined so far, from the innermost SELECT outward.
struct WithScope {
  const SelectSyntax& select;
  const WithScope* outer = nullptr;
};

std::shared_ptr<SelectSyntax> ReadSelect(const Translation& translation, const PgQuery__Node& node,
                                         const WithScope* outer);

// One item of a FROM clause. `offset` stands in for a position that the tree lacks.
FromSyntax ReadFrom(const Translation& translation, const PgQuery__Node& node,
                    const WithScope& with, size_t offset);

// The index of the token that starts it: WITH or SELECT.
size_t IndexOfSelect(const Translation& translation, const PgQuery__SelectStmt& select);

// A list of names in brackets.
std::vector<std::string> ReadNames(const Translation& translation, PgQuery__Node* const* names,
                                   size_t count);

// SELECT * of the rows that it deletes.
std::shared_ptr<SelectSyntax> ReadDelete(const Translation& translation,
                                         const PgQuery__DeleteStmt& statement);

}  // namespace circa
