#pragma once

#include <cstdint>
#include <span>

#include "planner/statement.h"
#include "storage/row_picker.h"

namespace circa {

// Picks the rows of a DELETE, and adds their number to `count`. All arguments must outlive it.
RowRemover RemoverFor(const ParsedStatement& deletion, std::span<const Value> parameters,
                      const TimeZone& zone, uint64_t& count);

}  // namespace circa
