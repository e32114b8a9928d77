#pragma once

#include "planner/expression_reader.h"

namespace circa {

// Reads a GROUP BY other than ALL into the select's `group_by` and `grouping_sets`.
// Throws Error, at `offset`, before it writes out too many sets.
void ReadGroupBy(const Source& source, size_t offset, ParsedNodes items,
                 ExpressionReader& expressions, SelectSyntax& select);

}  // namespace circa
