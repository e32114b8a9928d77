// The checked steps of reading Arrow data. Those on streams throw Error if the stream fails.
#pragma once

#include <cstddef>
#include <optional>

#include "circa/arrow.h"
#include "storage/arrow_schema.h"

namespace circa {

// Moves `from` into `stream`, and gets its schema. The caller releases both, also after a failure.
void OpenStream(ArrowArrayStream* from, ArrowArrayStream& stream, ArrowSchema& schema);

// Gets a batch with that many children into the released `batch`. False after the last.
bool NextBatch(ArrowArrayStream& stream, size_t children, ArrowArray& batch);

// Whether `array` has the buffers of `column`, and the rows of `batch`.
bool MatchesColumn(const ArrowColumn& column, const ArrowArray& batch, const ArrowArray& array);

// As TryParseColumn, but binary data counts as strings.
std::optional<ArrowColumn> TryParseKeyColumn(ArrowSchema schema);

}  // namespace circa
