#include "runtime/samplers/streams.h"

#include <system_error>
#include <utility>

#include "circa/error.h"
#include "circa/samplers.h"

namespace circa {
namespace samplers {
namespace {

struct PieceStream {
  void GetSchema(ArrowSchema& out) const { schema.Export(out); }
  void GetNext(ArrowArray& out) {
    out = {};
    if (next < pieces.size()) ExportArray(std::exchange(pieces[next++], nullptr), out);
  }

  Schema schema;
  Pieces pieces;
  size_t next = 0;
  std::string error;
};

struct SampledStream {
  void GetSchema(ArrowSchema& out) const { sampler.ExportSchema(&out); }
  void GetNext(ArrowArray& out) {
    out = {};
    if (!error.empty()) throw Error(error);
    while (!sampler.Pull(&out) && input) {
      if (ArrowArray batch{}; input->Next(batch)) {
        sampler.Push(&batch);
      } else {
        sampler.Flush();
        input.reset();
      }
    }
  }

  std::unique_ptr<InputStream> input;  // null once it has ended
  BatchSampler sampler;
  std::string error;
};

}  // namespace

InputStream::InputStream(ArrowArrayStream* stream) noexcept {
  if (stream != nullptr) static_cast<ArrowArrayStream&>(stream_) = std::exchange(*stream, {});
}

void InputStream::ReadSchema(Released<ArrowSchema>& out) {
  if (stream_.release == nullptr) {
    throw Error("cannot read the Arrow stream: it was already consumed. Make a new one");
  }
  Check(stream_.get_schema(&stream_, &out));
}

Schema InputStream::ReadSchema() {
  Released<ArrowSchema> schema;
  ReadSchema(schema);
  return Schema::OfBatch(schema);
}

bool InputStream::Next(ArrowArray& out) {
  Check(stream_.get_next(&stream_, &out));
  return out.release != nullptr;
}

SharedBatch InputStream::Next() {
  ArrowArray batch{};
  return Next(batch) ? AdoptBatch(&batch) : nullptr;
}

void InputStream::Check(int status) {
  if (status == 0) return;
  const char* message = stream_.get_last_error(&stream_);
  throw Error("cannot read the Arrow stream: " +
              (message != nullptr ? message : std::generic_category().message(status)));
}

void ExportPieces(Schema schema, Pieces pieces, ArrowArrayStream& out) {
  HandOverStream(std::make_unique<PieceStream>(std::move(schema), std::move(pieces)), out);
}

}  // namespace samplers

void SampleStream(ArrowArrayStream* input, const SamplingDesign& design,
                  const BatchSamplerOptions& options, ArrowArrayStream* out) {
  auto stream = std::make_unique<samplers::InputStream>(input);
  Released<ArrowSchema> schema;
  stream->ReadSchema(schema);
  BatchSampler sampler(schema, design, options);
  HandOverStream(std::make_unique<samplers::SampledStream>(std::move(stream), std::move(sampler)),
                 *out);
}

}  // namespace circa
