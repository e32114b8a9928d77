// What a table's synopses tell the cost model.
#pragma once

#include <optional>
#include <span>

#include "storage/ordinal_set.h"
#include "storage/table.h"

namespace circa {

// The values of a column that has a domain.
struct ColumnValues {
  int column = 0;
  const OrdinalSet* ordinals = nullptr;
};

// The rows that have such values in all of these columns, by the synopsis with the narrowest
// bounds. Nothing if none covers them. Those of a table with attached columns are the synopses of
// its base.
std::optional<double> ExpectedRows(const Table& table, std::span<const ColumnValues> columns);

}  // namespace circa
