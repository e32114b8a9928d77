#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/vector.h"
#include "storage/table.h"

namespace circa {

// An unnamed table in memory with these rows, encoded on the threads of the calling arena. There is
// a column for each field, and there may be none.
std::shared_ptr<Table> TableOf(std::vector<Field> fields, std::span<const Vector* const> columns,
                               size_t rows, uint64_t seed = 0);

}  // namespace circa
