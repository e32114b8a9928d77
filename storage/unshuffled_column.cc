#include "storage/unshuffled_column.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "storage/decode_column.h"
#include "storage/string_pool.h"

namespace circa {
namespace {

template <typename T>
void Scatter(const T* from, std::span<const uint32_t> places, T* to) {
  for (const uint32_t place : places) to[place] = *from++;
}

}  // namespace

UnshuffledColumn::UnshuffledColumn(const Table& run, int column, Type type, size_t rows)
    : run_(run),
      column_(column),
      type_(type),
      values_(IsText(type) ? Type{TypeId::kBigInt} : type, rows) {}

void UnshuffledColumn::Decode(size_t segment, std::span<const uint32_t> places) {
  const Segment& stored = *run_.segments[segment];
  if (stored.columns[column_].null_count > 0) values_.valid.resize(values_.size, 1);
  const size_t first_text = texts_.size();
  Vector decoded(values_.type, kTileRows + kDecodeSlack);
  Tile tile(run_);
  tile.ForEach({segment, 0, stored.blocks()}, [&] {
    decoded.Reset(values_.type, tile.rows());
    if (IsText(type_)) {
      NumberTexts(tile, first_text, decoded);
    } else {
      DecodeColumn(tile, column_, {.count = tile.rows()}, decoded);
    }
    const std::span rows = places.subspan(tile.first_row(), tile.rows());
    VisitPhysical(values_.type, [&]<typename T>(T) {
      Scatter(decoded.values<T>().data(), rows, values_.values<T>().data());
    });
    if (!decoded.valid.empty()) Scatter(decoded.valid.data(), rows, values_.valid.data());
  });
}

void UnshuffledColumn::NumberTexts(Tile& tile, size_t first_text, Vector& out) {
  const ColumnChunk& chunk = tile.chunk(column_);
  const RowChoice rows{.count = tile.rows()};
  if (chunk.encoding == Encoding::kText) {
    std::iota(out.integers.begin(), out.integers.end(), texts_.size());
    const auto [bytes, offsets] = tile.TextsOf(column_);
    KeepTexts(bytes, offsets, rows.count);
  } else {
    if (tile.first_row() == 0) {
      const Dictionary& dictionary = tile.DictionaryOf(column_);
      KeepTexts(dictionary.bytes, dictionary.offsets, dictionary.size);
    }
    DecodeIntegers(tile.Codes(column_, rows), rows, {first_text, 1}, out.integers.data());
  }
  if (chunk.null_count == 0) return;
  out.valid.resize(rows.count);
  DecodeBytes(tile.Validity(column_), rows, out.valid.data());
}

void UnshuffledColumn::KeepTexts(const char* bytes, const uint32_t* offsets, size_t count) {
  const size_t size = offsets[count] - offsets[0];
  char* copy = arena_.Allocate(size + StringPool::kPadding);
  std::copy_n(bytes + offsets[0], size, copy);
  for (size_t i = 0; i < count; ++i)
    texts_.emplace_back(copy + (offsets[i] - offsets[0]), offsets[i + 1] - offsets[i]);
}

Vector UnshuffledColumn::Take(std::span<const uint32_t> rows) const {
  Vector taken = values_.Take(rows);
  if (!IsText(type_)) return taken;
  Vector texts(type_, rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    texts.texts[i] = taken.IsNull(i) ? std::string_view() : texts_[taken.integers[i]];
    __builtin_prefetch(texts.texts[i].data());
  }
  texts.valid = std::move(taken.valid);
  return texts;
}

}  // namespace circa
