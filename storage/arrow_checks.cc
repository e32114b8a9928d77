#include "storage/arrow_checks.h"

#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "circa/error.h"

namespace circa {
namespace {

bool HasBuffersOf(ArrowLayout layout, const ArrowArray& array) {
  if (array.offset < 0 || array.length < 0) return false;
  if (layout == ArrowLayout::kNull || array.length == 0) return true;
  return array.n_buffers >= (layout >= ArrowLayout::kString ? 3 : 2) && array.buffers[1] != nullptr;
}

void Check(ArrowArrayStream& stream, int status) {
  if (status == 0) return;
  const char* message = stream.get_last_error(&stream);
  throw Error("cannot read the rows to load: " +
              (message != nullptr ? message : std::generic_category().message(status)));
}

}  // namespace

void OpenStream(ArrowArrayStream* from, ArrowArrayStream& stream, ArrowSchema& schema) {
  if (from == nullptr || from->release == nullptr) {
    throw Error("cannot load the Arrow stream: it was already consumed. Make a new one");
  }
  stream = *from;
  from->release = nullptr;
  Check(stream, stream.get_schema(&stream, &schema));
}

bool NextBatch(ArrowArrayStream& stream, size_t children, ArrowArray& batch) {
  Check(stream, stream.get_next(&stream, &batch));
  if (batch.release == nullptr) return false;
  if (std::cmp_not_equal(batch.n_children, children) || batch.length < 0) {
    throw Error("cannot load the Arrow stream: a batch does not have the columns of its schema");
  }
  return true;
}

bool MatchesColumn(const ArrowColumn& column, const ArrowArray& batch, const ArrowArray& array) {
  if (array.length < batch.offset + batch.length) return false;
  if (!column.index_layout)
    return array.dictionary == nullptr && HasBuffersOf(column.layout, array);
  return HasBuffersOf(*column.index_layout, array) && array.dictionary != nullptr &&
         HasBuffersOf(column.layout, *array.dictionary);
}

std::optional<ArrowColumn> TryParseKeyColumn(ArrowSchema schema) {
  ArrowSchema dictionary{};
  if (schema.dictionary != nullptr) dictionary = *std::exchange(schema.dictionary, &dictionary);
  const char*& format = (schema.dictionary != nullptr ? dictionary : schema).format;
  for (const auto& [bytes, text] : {std::pair{"z", "u"}, {"Z", "U"}, {"vz", "vu"}}) {
    if (std::string_view(format) == bytes) format = text;
  }
  return TryParseColumn(schema);
}

}  // namespace circa
