#include "runtime/samplers/row_keys.h"

#include <fmt/core.h>

#include "base/random.h"
#include "circa/error.h"
#include "storage/arrow_checks.h"
#include "storage/arrow_parts.h"
#include "synopses/words.h"

namespace circa::samplers {

ColumnReader::ColumnReader(const Schema& schema, const std::string& name)
    : index_(schema.Find(name)) {
  const Schema& column = schema.children[index_];
  Released<ArrowSchema> exported;
  column.Export(exported);
  const std::optional<ArrowColumn> parsed = TryParseKeyColumn(exported);
  if (!parsed) {
    throw Error(
        fmt::format("cannot use column \"{}\" as a key or a value: it has the Arrow format "
                    "\"{}\". Cast it to a number, a time, a string or binary",
                    name, (column.dictionary.empty() ? column : column.dictionary[0]).format));
  }
  column_ = *parsed;
}

const Vector& ColumnReader::Read(const ArrowArray& batch, size_t first, size_t count) {
  BatchColumn{column_, batch, index_}.Read(first, count, values_);
  return values_;
}

RowKeys::RowKeys(const Schema& schema, std::span<const std::string> names)
    : words_(kImportRows, 0), more_(kImportRows) {
  for (const std::string& name : names) columns_.emplace_back(schema, name);
}

RowKeys::Words RowKeys::InPlace(const ArrowArray& batch) const {
  if (columns_.size() != 1 || columns_[0].column().index_layout) return {};
  const TypeId type = columns_[0].column().field.type.id;
  const ArrowArray& array = *batch.children[columns_[0].index()];
  if (type != TypeId::kInteger && type != TypeId::kBigInt) return {};
  if (MayHaveNulls(batch) || MayHaveNulls(array)) return {};
  const size_t bytes = type == TypeId::kInteger ? 4 : 8;
  return {static_cast<const char*>(array.buffers[1]) + (batch.offset + array.offset) * bytes,
          bytes};
}

const int64_t* RowKeys::Read(const ArrowArray& batch, size_t first, size_t count) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    WriteWords(columns_[i].Read(batch, first, count), 0, count, (i == 0 ? words_ : more_).data());
    for (size_t row = 0; i > 0 && row < count; ++row) {
      words_[row] = static_cast<int64_t>(RandomAt(words_[row], more_[row]));
    }
  }
  return words_.data();
}

}  // namespace circa::samplers
