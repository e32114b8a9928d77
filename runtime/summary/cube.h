// A cube is a table with a row, its cell, for each combination of its columns' values that occurs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "planner/bound_query.h"
#include "storage/stored_synopsis.h"

namespace circa {

// What a cell holds after those values, as aggregates of the table: count(*), and then the count,
// sum, min and max of each summed column. An exact sum is a HUGEINT in the column's stored units.
std::vector<Aggregate> CellAggregates(const SynopsisDeclaration& cube,
                                      std::span<const Field> fields);

// The aggregate that gives `function` of many cells from their own, which are `input`.
Aggregate OverCells(AggregateFunction function, ExpressionPtr input);

std::shared_ptr<const Table> CellTable(const SynopsisRecord& cube, std::span<const Field> fields);

// Adds these rows to its cells, on the threads of the calling arena. Throws Error if the cells
// become too many, a sum overflows, or a column has an unsuitable type.
void AddToCube(SynopsisRecord& cube, const Table& rows);

}  // namespace circa
