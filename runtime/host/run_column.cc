#include "runtime/host/run_column.h"

#include <algorithm>
#include <limits>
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

template <typename To, typename From>
void Scatter(const From* __restrict from, std::span<const uint32_t> places, To* __restrict to) {
  constexpr size_t kAhead = 64;
  size_t row = 0;
  if constexpr (sizeof(To) > 1) {
    for (; row + kAhead < places.size(); ++row) {
      __builtin_prefetch(to + places[row + kAhead], 1);
      to[places[row]] = static_cast<To>(from[row]);
    }
  }
  for (; row < places.size(); ++row) to[places[row]] = static_cast<To>(from[row]);
}

struct ArrayData : ArrowParent<ArrowArray> {
  using ArrowParent::ArrowParent;
  ~ArrayData() {
    if (spares != nullptr) spares->Give(std::move(widened));
  }

  std::shared_ptr<const RunColumn> column;
  std::shared_ptr<SpareBuffers> spares;
  Buffer<uint8_t> widened;
  std::array<const void*, 3> buffers{};
};

template <typename To, typename From>
void AddTo(const uint8_t* offsets, uint64_t least, size_t rows, uint8_t* out) {
  const auto* __restrict from = reinterpret_cast<const From*>(offsets);
  auto* __restrict to = reinterpret_cast<To*>(out);
  for (size_t row = 0; row < rows; ++row) to[row] = static_cast<To>(least) + from[row];
}

}  // namespace

Buffer<uint8_t> SpareBuffers::Take(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (spares_.empty()) return Buffer<uint8_t>(bytes);
  Buffer<uint8_t> buffer = std::move(spares_.back());
  spares_.pop_back();
  buffer.clear();
  buffer.resize(bytes);
  return buffer;
}

void SpareBuffers::Give(Buffer<uint8_t> buffer) {
  const std::scoped_lock lock(mutex_);
  spares_.push_back(std::move(buffer));
}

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
        return DecodeNarrowly<uint32_t>();
      case kUBigInt:
        return DecodeNumbers<uint64_t, Int128>();
      case kFloat:
        return DecodeNumbers<float, double>();
      case kDouble:
        return DecodeNumbers<double, double>();
      case kVarchar:
        return out_.as_dictionary_ ? DecodeIndices() : DecodeTexts();
      default:
        return PhysicalOf(out_.type_) == Physical::kInt64 ? DecodeNarrowly<uint64_t>()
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

  const Vector& TileValues(CodeScale scale = {}) {
    values_.Reset(out_.type_, kTileRows + kDecodeSlack);
    values_.valid.reserve(kTileRows + kDecodeSlack);
    DecodeColumn(tile_, column_, AllRows(), values_, scale);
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

  template <typename Full>
  void DecodeNarrowly() {
    Int128 least = INT64_MAX;
    Int128 most = INT64_MIN;
    for (size_t i = run_.first; i < run_.end; ++i) {
      const ColumnChunk& chunk = table_.segments[i]->columns[column_];
      if (chunk.null_count == table_.segments[i]->rows) continue;
      least = std::min(least, chunk.base);
      most = std::max(most, chunk.base + static_cast<Int128>(chunk.max_code * chunk.step));
    }
    const auto decode_offsets = [&]<typename Offset>(Offset) {
      if (sizeof(Offset) >= sizeof(Full) || most - least > std::numeric_limits<Offset>::max())
        return false;
      out_.offset_bytes_ = sizeof(Offset);
      out_.value_bytes_ = sizeof(Full);
      out_.least_ = static_cast<uint64_t>(least);
      DecodeNumbers<Offset, int64_t>({.base = -out_.least_});
      return true;
    };
    if (!decode_offsets(uint8_t{}) && !decode_offsets(uint16_t{}) && !decode_offsets(uint32_t{}))
      DecodeNumbers<Full, int64_t>();
  }

  template <typename To, typename From>
  void DecodeNumbers(CodeScale scale = {}) {
    To* const to = Allocate<To>();
    ForEachTile([&](std::span<const uint32_t> places) {
      const From* const from = TileValues(scale).values<From>().data();
      Scatter(from, places, to);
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
      Scatter(codes.data(), places, indices);
    });
    Concatenate(entries);
  }

  void DecodeTexts() {
    Buffer<std::string_view> texts(run_.rows);
    TextArena arena;
    ForEachTile([&](std::span<const uint32_t> places) {
      if (tile_.chunk(column_).encoding == Encoding::kDictionary)
        return Scatter(TileValues().texts.data(), places, texts.data());
      const auto [bytes, offsets] = tile_.TextsOf(column_);
      const std::string_view copy =
          arena.Copy({bytes + offsets[0], offsets[places.size()] - offsets[0]});
      std::array<std::string_view, kTileRows> views;
      for (size_t row = 0; row < places.size(); ++row)
        views[row] = {copy.data() + (offsets[row] - offsets[0]), offsets[row + 1] - offsets[row]};
      Scatter(views.data(), places, texts.data());
    });
    Concatenate(texts);
  }

  void Concatenate(std::span<const std::string_view> texts) {
    constexpr size_t kAhead = 32;
    Buffer<int64_t>& offsets = out_.offsets_;
    offsets.resize(texts.size() + 1);
    offsets[0] = 0;
    for (size_t i = 0; i < texts.size(); ++i) offsets[i + 1] = offsets[i] + std::ssize(texts[i]);
    out_.text_.resize(offsets.back() + 1);
    for (size_t i = 0; i < texts.size(); ++i) {
      if (i + kAhead < texts.size()) {
        __builtin_prefetch(texts[i + kAhead].data());
        __builtin_prefetch(texts[i + kAhead].data() + texts[i + kAhead].size());
      }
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

void RunColumn::Widen(size_t first, size_t rows, uint8_t* out) const {
  const bool is_long = value_bytes_ == sizeof(uint64_t);
  auto* add = AddTo<uint64_t, uint32_t>;
  if (offset_bytes_ == 1) add = is_long ? AddTo<uint64_t, uint8_t> : AddTo<uint32_t, uint8_t>;
  if (offset_bytes_ == 2) add = is_long ? AddTo<uint64_t, uint16_t> : AddTo<uint32_t, uint16_t>;
  add(&values_[first * offset_bytes_], least_, rows, out);
}

void RunColumn::Export(std::shared_ptr<const RunColumn> column, size_t first, size_t rows,
                       const std::shared_ptr<SpareBuffers>& spares, ArrowArray& out) {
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
  } else if (self.offset_bytes_ > 0) {
    data->widened = spares->Take(rows * self.value_bytes_);
    data->spares = spares;
    self.Widen(first, rows, data->widened.data());
    array.offset = 0;
    data->buffers = {validity == nullptr ? nullptr : &self.validity_[first / 8],
                     data->widened.data()};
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
