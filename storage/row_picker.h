#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "storage/table.h"

namespace circa {

// The positions of the rows that a change removes from a segment of one snapshot.
using RowPicker = std::function<std::vector<uint32_t>(size_t segment)>;
// It is called once the change has the sole right to that snapshot.
using RowRemover = std::function<RowPicker(const std::shared_ptr<const Table>& table)>;

}  // namespace circa
