#pragma once

#include "circa/load.h"
#include "storage/arrow_stream.h"
#include "storage/run_pipeline.h"

namespace circa {

// Encodes all rows of `stream` as the columns of `target`, which are matched by name. The stream
// and options.on_progress are called on this thread only.
Segments LoadSegments(ArrowStream& stream, RunTarget& target, const LoadOptions& options);

}  // namespace circa
