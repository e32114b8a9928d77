#pragma once

#include <string>

#include "planner/source.h"
#include "planner/syntax.h"

namespace circa {

// The name that DuckDB gives to a result column without an alias, such as `sum((a + 1))`.
std::string DefaultColumnName(const Source& source, const Syntax& expression);

// A subquery as such a name has it. Two that are spelled alike in one SELECT mean the same.
std::string SpellSelect(const Source& source, const SelectSyntax& select);

}  // namespace circa
