#include "storage/arrow_stream.h"

#include <string>
#include <system_error>
#include <utility>

#include "storage/column_error.h"

namespace circa {
namespace {

bool HasBuffersOf(ArrowLayout layout, const ArrowArray& array) {
  if (array.offset < 0 || array.length < 0) return false;
  if (layout == ArrowLayout::kNull || array.length == 0) return true;
  return array.n_buffers >= (layout >= ArrowLayout::kString ? 3 : 2) && array.buffers[1] != nullptr;
}

bool Matches(const ArrowColumn& column, const ArrowArray& array) {
  if (!column.index_layout)
    return array.dictionary == nullptr && HasBuffersOf(column.layout, array);
  return HasBuffersOf(*column.index_layout, array) && array.dictionary != nullptr &&
         HasBuffersOf(column.layout, *array.dictionary);
}

}  // namespace

ArrowStream::ArrowStream(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr) {
    throw Error("cannot load the Arrow stream: it was already consumed. Make a new one");
  }
  static_cast<ArrowArrayStream&>(stream_) = *stream;
  stream->release = nullptr;
  Released<ArrowSchema> schema;
  Check(stream_.get_schema(&stream_, &schema));
  columns_ = ParseSchema(schema);
}

const ArrowArray* ArrowStream::Next() {
  batch_.Reset();
  Check(stream_.get_next(&stream_, &batch_));
  if (batch_.release == nullptr) return nullptr;
  if (std::cmp_not_equal(batch_.n_children, columns_.size()) || batch_.length < 0) {
    throw Error("cannot load the Arrow stream: a batch does not have the columns of its schema");
  }
  for (size_t i = 0; i < columns_.size() && batch_.length > 0; ++i) {
    const ArrowArray& array = *batch_.children[i];
    if (array.length < batch_.offset + batch_.length || !Matches(columns_[i], array)) {
      RefuseColumn(columns_[i].field.name, "a batch does not match the stream's schema");
    }
  }
  return &batch_;
}

void ArrowStream::Check(int status) {
  if (status == 0) return;
  const char* message = stream_.get_last_error(&stream_);
  throw Error("cannot read the rows to load: " +
              (message != nullptr ? message : std::generic_category().message(status)));
}

}  // namespace circa
