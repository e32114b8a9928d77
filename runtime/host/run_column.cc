#include "runtime/host/run_column.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "storage/arrow_field.h"
#include "storage/decode_column.h"

namespace circa {
namespace {

// A host converts the dictionary anew for each batch.
constexpr uint32_t kMostFewTexts = 2048;

Buffer<uint8_t> PackBits(const Buffer<uint8_t>& flags) {
  Buffer<uint8_t> bits((flags.size() + 7) / 8, 0);
  for (size_t row = 0; row < flags.size(); ++row) bits[row / 8] |= flags[row] << (row % 8);
  return bits;
}

struct ArrayData : ArrowParent<ArrowArray> {
  using ArrowParent::ArrowParent;
  std::shared_ptr<const RunColumn> column;
  std::array<const void*, 3> buffers{};
};

}  // namespace

Buffer<uint32_t> InputPlacesOf(const Table& table, SegmentRun run) {
  Buffer<uint32_t> places(run.rows);
  std::span<uint32_t> left(places);
  for (size_t i = run.first; i < run.end; ++i) {
    const Segment& segment = *table.segments[i];
    for (uint32_t first = 0; first < segment.rows; first += kTileRows) {
      const std::span tile = left.first(std::min<size_t>(kTileRows, segment.rows - first));
      std::iota(tile.begin(), tile.end(), first);
      segment.ToInputOrder(tile);
      left = left.subspan(tile.size());
    }
  }
  return places;
}

bool HasFewTexts(const Table& table, int column) {
  return IsText(table.fields[column].type) &&
         std::ranges::all_of(table.segments, [&](const auto& segment) {
           const ColumnChunk& chunk = segment->columns[column];
           return chunk.encoding == Encoding::kDictionary && chunk.dictionary.size <= kMostFewTexts;
         });
}

std::string RunFormatOf(Type type, const std::string& time_zone) {
  if (IsText(type)) return "U";
  const bool is_narrow = type.id == TypeId::kDecimal && PhysicalOf(type) == Physical::kInt64;
  return ArrowFormatOf(type, time_zone) + (is_narrow ? ",64" : "");
}

class RunColumn::Decoder {
 public:
  Decoder(const Table& table, SegmentRun run, int column, std::span<const uint32_t> places,
          RunColumn& out)
      : table_(table), run_(run), column_(column), places_(places), out_(out), tile_(table) {}

  void Decode() {
    using enum TypeId;
    if (out_.type_.id == kNull) return;
    DecodeValidity();
    switch (out_.type_.id) {
      case kBoolean:
        DecodeNumbers<uint8_t, int64_t>();
        out_.values_ = PackBits(out_.values_);
        return;
      case kTinyInt:
      case kUTinyInt:
        return DecodeNumbers<uint8_t, int64_t>();
      case kSmallInt:
      case kUSmallInt:
        return DecodeNumbers<uint16_t, int64_t>();
      case kInteger:
      case kUInteger:
      case kDate:
        return DecodeNumbers<uint32_t, int64_t>();
      case kUBigInt:
        return DecodeNumbers<uint64_t, Int128>();
      case kFloat:
        return DecodeNumbers<float, double>();
      case kDouble:
        return DecodeNumbers<double, double>();
      case kVarchar:
        return out_.as_dictionary_ ? DecodeIndices() : DecodeTexts();
      default:
        return PhysicalOf(out_.type_) == Physical::kInt64 ? DecodeNumbers<int64_t, int64_t>()
                                                          : DecodeNumbers<Int128, Int128>();
    }
  }

 private:
  // Opens each tile, and calls `visit` with the places of its rows.
  template <typename Visit>
  void ForEachTile(const Visit& visit) {
    std::span<const uint32_t> left = places_;
    for (size_t i = run_.first; i < run_.end; ++i) {
      tile_.ForEach({i, 0, table_.segments[i]->blocks()}, [&] {
        visit(left.first(tile_.rows()));
        left = left.subspan(tile_.rows());
      });
    }
  }

  RowChoice AllRows() const { return {nullptr, tile_.rows()}; }

  const Vector& TileValues() {
    values_.Reset(out_.type_, kTileRows + kDecodeSlack);
    values_.valid.reserve(kTileRows + kDecodeSlack);
    DecodeColumn(tile_, column_, AllRows(), values_);
    return values_;
  }

  template <typename T>
  T* Allocate() {
    out_.values_.resize(run_.rows * sizeof(T));
    return reinterpret_cast<T*>(out_.values_.data());
  }

  void DecodeValidity() {
    const auto segments = std::span(table_.segments).subspan(run_.first, run_.end - run_.first);
    const auto has_nulls = [&](const auto& segment) {
      return segment->columns[column_].null_count > 0;
    };
    if (std::ranges::none_of(segments, has_nulls)) return;
    Buffer<uint8_t> flags(run_.rows, 1);
    ForEachTile([&](std::span<const uint32_t> places) {
      if (tile_.chunk(column_).null_count == 0) return;
      std::array<uint8_t, kTileRows + kDecodeSlack> valid;
      DecodeBytes(tile_.Validity(column_), AllRows(), valid.data());
      for (size_t row = 0; row < places.size(); ++row) flags[places[row]] = valid[row];
    });
    out_.validity_ = PackBits(flags);
  }

  template <typename To, typename From>
  void DecodeNumbers() {
    To* const to = Allocate<To>();
    ForEachTile([&](std::span<const uint32_t> places) {
      const From* const from = TileValues().values<From>().data();
      for (size_t row = 0; row < places.size(); ++row) to[places[row]] = static_cast<To>(from[row]);
    });
  }

  // The dictionary is the body's and then the head's. A segment of NULLs has one empty entry.
  void DecodeIndices() {
    auto* const indices = Allocate<int16_t>();
    Buffer<std::string_view> entries;
    size_t start = 0;
    ForEachTile([&](std::span<const uint32_t> places) {
      if (tile_.first_row() == 0) {
        start = entries.size();
        const Dictionary& dictionary = tile_.DictionaryOf(column_);
        for (size_t code = 0; code < dictionary.size; ++code) entries.push_back(dictionary[code]);
        if (dictionary.size == 0) entries.emplace_back("");
      }
      std::array<int64_t, kTileRows + kDecodeSlack> codes;
      DecodeIntegers(tile_.Codes(column_), AllRows(), {start, 1}, codes.data());
      for (size_t row = 0; row < places.size(); ++row)
        indices[places[row]] = static_cast<int16_t>(codes[row]);
    });
    Concatenate(entries);
  }

  void DecodeTexts() {
    Buffer<std::string_view> texts(run_.rows);
    TextArena arena;
    ForEachTile([&](std::span<const uint32_t> places) {
      const Vector& values = TileValues();
      const bool lasts = tile_.chunk(column_).encoding == Encoding::kDictionary;
      for (size_t row = 0; row < places.size(); ++row)
        texts[places[row]] = lasts ? values.texts[row] : arena.Copy(values.texts[row]);
    });
    Concatenate(texts);
  }

  void Concatenate(std::span<const std::string_view> texts) {
    constexpr size_t kAhead = 16;
    Buffer<int64_t>& offsets = out_.offsets_;
    offsets.resize(texts.size() + 1);
    offsets[0] = 0;
    for (size_t i = 0; i < texts.size(); ++i) offsets[i + 1] = offsets[i] + std::ssize(texts[i]);
    out_.text_.resize(offsets.back() + 1);
    for (size_t i = 0; i < texts.size(); ++i) {
      if (i + kAhead < texts.size()) __builtin_prefetch(texts[i + kAhead].data());
      std::ranges::copy(texts[i], out_.text_.data() + offsets[i]);
    }
  }

  const Table& table_;
  SegmentRun run_;
  int column_;
  std::span<const uint32_t> places_;
  RunColumn& out_;
  Tile tile_;
  Vector values_;
};

RunColumn::RunColumn(const Table& table, SegmentRun run, int column, bool as_dictionary,
                     std::span<const uint32_t> places)
    : type_(table.fields[column].type), as_dictionary_(as_dictionary) {
  Decoder(table, run, column, places, *this).Decode();
}

size_t RunColumn::bytes() const {
  return validity_.capacity() + values_.capacity() + offsets_.capacity() * sizeof(int64_t) +
         text_.capacity();
}

void RunColumn::Export(std::shared_ptr<const RunColumn> column, size_t first, size_t rows,
                       ArrowArray& out) {
  const RunColumn& self = *column;
  auto data = std::make_unique<ArrayData>(self.as_dictionary_ ? 1 : 0);
  const void* validity = self.validity_.empty() ? nullptr : self.validity_.data();
  ArrowArray array{.length = static_cast<int64_t>(rows),
                   .null_count = validity == nullptr ? 0 : -1,
                   .offset = static_cast<int64_t>(first),
                   .n_buffers = 2,
                   .buffers = data->buffers.data()};
  data->buffers = {validity, self.values_.data()};
  if (self.type_.id == TypeId::kNull) {
    array.n_buffers = 0;
    array.null_count = array.length;
  } else if (self.as_dictionary_) {
    auto entries = std::make_unique<ArrayData>(0);
    entries->column = column;
    entries->buffers = {nullptr, self.offsets_.data(), self.text_.data()};
    array.dictionary = data->pointers[0];
    *array.dictionary = {.length = std::ssize(self.offsets_) - 1,
                         .n_buffers = 3,
                         .buffers = entries->buffers.data()};
    HandOver(std::move(entries), *array.dictionary);
  } else if (IsText(self.type_)) {
    array.n_buffers = 3;
    data->buffers = {validity, self.offsets_.data(), self.text_.data()};
  }
  data->column = std::move(column);
  out = array;
  HandOver(std::move(data), out);
}

}  // namespace circa
