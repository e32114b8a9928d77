#pragma once

#include "circa/load.h"
#include "storage/arrow_stream.h"
#include "storage/run_pipeline.h"

namespace circa {

// Encodes all rows of `stream` as the columns of `target`, which are matched by name. The stream
// and options.on_progress are called on this thread only.
Segments LoadSegments(ArrowStream& stream, RunTarget& target, const LoadOptions& options);

// Throws Error if the callback abandons the load.
void ReportProgress(const LoadOptions& options, uint64_t rows);

}  // namespace circa
