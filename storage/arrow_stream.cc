#include "storage/arrow_stream.h"

#include "storage/arrow_checks.h"
#include "storage/column_error.h"

namespace circa {

ArrowStream::ArrowStream(ArrowArrayStream* stream) {
  Released<ArrowSchema> schema;
  OpenStream(stream, stream_, schema);
  columns_ = ParseSchema(schema);
}

const ArrowArray* ArrowStream::Next() {
  batch_.Reset();
  if (!NextBatch(stream_, columns_.size(), batch_)) return nullptr;
  for (size_t i = 0; i < columns_.size() && batch_.length > 0; ++i) {
    if (!MatchesColumn(columns_[i], batch_, *batch_.children[i])) {
      RefuseColumn(columns_[i].field.name, "a batch does not match the stream's schema");
    }
  }
  return &batch_;
}

}  // namespace circa
