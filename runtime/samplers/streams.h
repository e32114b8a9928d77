// Arrow streams of any types, in and out.
#pragma once

#include "runtime/samplers/collector.h"

namespace circa::samplers {

// Owns a stream. Its methods throw Error if that fails.
class InputStream {
 public:
  // Marks the original as released.
  explicit InputStream(ArrowArrayStream* stream) noexcept;

  void ReadSchema(Released<ArrowSchema>& out);
  Schema ReadSchema();
  // False after the last batch.
  bool Next(ArrowArray& out);
  // Null after the last batch.
  SharedBatch Next();

 private:
  void Check(int status);

  Released<ArrowArrayStream> stream_;
};

void ExportPieces(Schema schema, Pieces pieces, ArrowArrayStream& out);

}  // namespace circa::samplers
