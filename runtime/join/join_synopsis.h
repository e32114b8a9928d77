// A column of another table, as planes that line up with a table's own rows.
#pragma once

#include <memory>
#include <vector>

#include "runtime/join/place_codes.h"

namespace circa {

// One chunk for each segment that the link starts from, taken from the cache where it has them.
// Their blocks are filled when they are first read. A row without a partner gets NULL if
// `is_outer`, and else any value. `lineage` covers all of the arguments but the table.
std::vector<ColumnChunk> SynopsisOf(const Table& table, const Link& link,
                                    const std::shared_ptr<const PlaceCodes>& codes, Type type,
                                    bool is_outer, const Lineage& lineage, DerivedCache& cache);

}  // namespace circa
