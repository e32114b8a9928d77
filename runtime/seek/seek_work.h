// Predicts the work of an index seek, and of the scan that it spares.
#pragma once

#include <span>

#include "planner/cost/work.h"
#include "runtime/seek/bounded_plan.h"

namespace circa {

// The rows of the segments whose zone maps and dictionaries may allow what an access by constants
// looks for.
double RowsInReach(const Table& table, const RelationAccess& access);

// Of looking up that many keys.
Work ProbeWork(double keys);
// Of decoding those columns in that many rows, which are scattered over the table.
Work FetchWork(const Table& table, std::span<const int> columns, double rows);
// Of making those rows a table, and of compiling and running a query on it.
Work RebuildWork(size_t columns, double rows);
// Of finding the same rows without indexes. Of a single table, only `rows` have to be searched.
Work SearchWork(const BoundQuery& query, const BoundedPlan& plan, double rows);

}  // namespace circa
