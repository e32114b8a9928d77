#pragma once

#include <optional>

#include "storage/row_picker.h"
#include "storage/run_pipeline.h"

namespace circa {

// Merges the last runs of a table into one, as long as the run before them is less than twice
// their size and the result is within the limits of a run. Small appends therefore leave runs
// whose sizes at least halve, and each row is encoded again only a logarithmic number of times.
// It leaves the first `settled` segments, which are whole runs, as they are.
void CompactLastRuns(Segments& segments, RunTarget& target, size_t settled = 0);

// Encodes the runs that lose rows again, in their place, and neighbours together where they fit.
// Returns how many input rows lie before the first of those, or nothing if there is none.
std::optional<uint64_t> RemoveRows(Segments& segments, const RowPicker& pick, RunTarget& target);

}  // namespace circa
