#include "storage/arrow_export.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "circa/error.h"
#include "kernels/texts.h"
#include "storage/arrow_field.h"
#include "storage/arrow_parts.h"

namespace circa {
namespace {

// A batch ends before a column's strings exceed this, which keeps their offsets within 32 bits.
constexpr size_t kBatchTextBytes = size_t{1} << 28;
// It also ends with a stretch of this many strings that lie back to back, which need no copy.
constexpr size_t kFewestPackedRows = size_t{1} << 15;

using Columns = std::shared_ptr<const std::vector<Vector>>;

int64_t ListStart(const Vector& ends, size_t row) { return row == 0 ? 0 : ends.integers[row - 1]; }

size_t TextBytes(const Vector& vector, size_t row) {
  return IsText(vector.type) && !vector.IsNull(row) ? vector.texts[row].size() : 0;
}

// An element counts for at least 1, since it takes an offset too.
size_t ListBytes(const Vector& ends, const Vector& elements, size_t row) {
  size_t bytes = 0;
  for (int64_t i = ListStart(ends, row); i < ends.integers[row]; ++i)
    bytes += 1 + TextBytes(elements, i);
  return bytes;
}

// The buffers of some rows of one vector. Those that Arrow lays out alike are not copied.
class ColumnData {
 public:
  using VectorPtr = std::shared_ptr<const Vector>;

  // With `elements`, the vector says where its lists end.
  static void Export(VectorPtr vector, VectorPtr elements, size_t first, size_t rows,
                     ArrowArray& out) {
    auto data = std::make_unique<ColumnData>(std::move(vector), std::move(elements), first, rows);
    out = data->Fill();
    HandOver(std::move(data), out);
  }

  ColumnData(VectorPtr vector, VectorPtr elements, size_t first, size_t rows)
      : owner_(std::move(vector)),
        vector_(*owner_),
        elements_(std::move(elements)),
        first_(first),
        rows_(rows),
        children_(elements_ != nullptr ? 1 : 0) {}

 private:
  ArrowArray Fill() {
    const auto length = static_cast<int64_t>(rows_);
    if (vector_.type.id == TypeId::kNull) {
      return {.length = length, .null_count = length, .buffers = buffers_.data()};
    }
    int64_t nulls = 0;
    if (!vector_.valid.empty()) {
      nulls = std::count(&vector_.valid[first_], &vector_.valid[first_] + rows_, 0);
      if (nulls > 0) PackBits(0, vector_.valid);
    }
    elements_ != nullptr ? FillLists() : FillValues();
    return {.length = length,
            .null_count = nulls,
            .n_buffers = IsText(vector_.type) ? 3 : 2,
            .n_children = std::ssize(children_.pointers),
            .buffers = buffers_.data(),
            .children = children_.pointers.data()};
  }

  template <typename T>
  T* Allocate(size_t buffer, size_t count) {
    owned_[buffer] = Buffer<uint8_t>(std::max<size_t>(count, 1) * sizeof(T));
    buffers_[buffer] = owned_[buffer].data();
    return reinterpret_cast<T*>(owned_[buffer].data());
  }

  template <typename T>
  void PackBits(size_t buffer, const Buffer<T>& flags) {
    auto* bits = Allocate<uint8_t>(buffer, (rows_ + 7) / 8);
    const T* from = flags.data() + first_;
    for (size_t row = 0, rows = rows_; row < rows; row += 8) {
      unsigned byte = 0;
      for (size_t bit = 0; bit < std::min<size_t>(8, rows - row); ++bit) {
        byte |= (from[row + bit] != 0 ? 1U : 0U) << bit;
      }
      bits[row / 8] = static_cast<uint8_t>(byte);
    }
  }

  template <typename To, typename From>
  void Cast(const Buffer<From>& values) {
    if constexpr (std::is_same_v<To, From>) {
      buffers_[1] = values.data() + first_;
    } else {
      std::transform(values.data() + first_, values.data() + first_ + rows_, Allocate<To>(1, rows_),
                     [](From value) { return static_cast<To>(value); });
    }
  }

  void FillValues() {
    using enum TypeId;
    switch (vector_.type.id) {
      case kBoolean:
        return PackBits(1, vector_.integers);
      case kTinyInt:
      case kUTinyInt:
        return Cast<uint8_t>(vector_.integers);
      case kSmallInt:
      case kUSmallInt:
        return Cast<uint16_t>(vector_.integers);
      case kInteger:
      case kUInteger:
      case kDate:
        return Cast<uint32_t>(vector_.integers);
      case kUBigInt:
        return Cast<uint64_t>(vector_.wide);
      case kHugeInt:
      case kDecimal:
        return PhysicalOf(vector_.type) == Physical::kInt64 ? Cast<Int128>(vector_.integers)
                                                            : Cast<Int128>(vector_.wide);
      case kFloat:
        return Cast<float>(vector_.reals);
      case kDouble:
        return Cast<double>(vector_.reals);
      case kTime:
        return vector_.type.scale < 6 ? Cast<uint32_t>(vector_.integers)
                                      : Cast<int64_t>(vector_.integers);
      case kInterval:
        return FillIntervals();
      case kVarchar:
        return FillTexts();
      default:
        return Cast<int64_t>(vector_.integers);
    }
  }

  void FillLists() {
    const int64_t begin = ListStart(vector_, first_);
    auto* offsets = Allocate<int32_t>(1, rows_ + 1);
    for (size_t row = 0; row <= rows_; ++row)
      offsets[row] = static_cast<int32_t>(ListStart(vector_, first_ + row) - begin);
    Export(elements_, nullptr, begin, offsets[rows_], children_.children[0]);
  }

  void FillIntervals() {
    struct Interval {
      int32_t months;
      int32_t days;
      int64_t nanoseconds;
    };
    auto* intervals = Allocate<Interval>(1, rows_);
    for (size_t row = 0; row < rows_; ++row) {
      const Int128 value = vector_.IsNull(first_ + row) ? 0 : vector_.wide[first_ + row];
      intervals[row] = {static_cast<int32_t>(value >> 96), static_cast<int32_t>(value >> 64), 0};
      if (__builtin_mul_overflow(static_cast<int64_t>(value), 1000, &intervals[row].nanoseconds)) {
        throw Error(
            "cannot export an interval of over 292 years in hours to Arrow. Cast it to text");
      }
    }
  }

  void FillTexts() {
    auto* offsets = Allocate<int32_t>(1, rows_ + 1);
    size_t end = offsets[0] = 0;
    const std::string_view* texts = vector_.texts.data() + first_;
    bool is_packed = rows_ > 0 && texts[0].data() != nullptr;
    for (size_t row = 0; row < rows_; ++row) {
      is_packed = is_packed && texts[row].data() == texts[0].data() + end;
      end += TextBytes(vector_, first_ + row);
      offsets[row + 1] = static_cast<int32_t>(end);
    }
    if (end > std::numeric_limits<int32_t>::max()) {
      throw Error("cannot export a single string of 2 GiB or more to Arrow. Select a part of it");
    }
    if (is_packed) {
      buffers_[2] = texts[0].data();
      return;
    }
    auto* bytes = Allocate<char>(2, end + kTextSlack);
    constexpr size_t kAhead = 32;
    const auto copy = ForTexts().copy;
    for (size_t row = 0; row < rows_; ++row) {
      if (row + kAhead < rows_) __builtin_prefetch(texts[row + kAhead].data());
      copy(texts[row].substr(0, offsets[row + 1] - offsets[row]), bytes + offsets[row]);
    }
  }

  VectorPtr owner_;
  const Vector& vector_;
  VectorPtr elements_;
  size_t first_;
  size_t rows_;
  ArrowParent<ArrowArray> children_;
  std::array<Buffer<uint8_t>, 3> owned_;
  std::array<const void*, 3> buffers_{};
};

struct BatchData : ArrowParent<ArrowArray> {
  using ArrowParent::ArrowParent;
  const void* validity = nullptr;
};

struct StreamData {
  ColumnData::VectorPtr ElementsOf(size_t place) const {
    if (elements == nullptr || !elements->contains(place)) return nullptr;
    return {elements, &elements->at(place)};
  }

  void GetSchema(ArrowSchema& out) const {
    Released<ArrowSchema> schema;
    SchemaData& data = MakeSchema("+s", "", names.size(), schema);
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto values = ElementsOf(places[i])) {
        SchemaData& list = MakeSchema("+l", names[i], 1, data.children[i]);
        MakeSchema(ArrowFormatOf(values->type, time_zone), "item", 0, list.children[0]);
      } else {
        MakeSchema(ArrowFormatOf((*columns)[places[i]].type, time_zone), names[i], 0,
                   data.children[i]);
      }
    }
    out = schema;
    schema.release = nullptr;
  }

  size_t NextBatchRows() const {
    size_t end = columns->empty() ? 0 : columns->front().size;
    for (size_t place = 0; place < columns->size(); ++place) {
      const Vector& vector = (*columns)[place];
      const auto values = ElementsOf(place);
      if (!IsText(vector.type) && values == nullptr) continue;
      size_t bytes = 0;
      bool is_packed = values == nullptr;
      for (size_t row = next_row; row < end; ++row) {
        if (is_packed && vector.texts[row].data() != vector.texts[next_row].data() + bytes) {
          is_packed = false;
          if (row - next_row >= kFewestPackedRows) end = row;
        }
        bytes += values != nullptr ? ListBytes(vector, *values, row) : TextBytes(vector, row);
        if (bytes > kBatchTextBytes) end = std::min(end, std::max(row, next_row + 1));
      }
    }
    return end - next_row;
  }

  void GetNext(ArrowArray& out) {
    out = {};
    const size_t rows = NextBatchRows();
    if (rows == 0) return;
    auto batch = std::make_unique<BatchData>(places.size());
    for (size_t i = 0; i < places.size(); ++i) {
      ColumnData::Export({columns, &(*columns)[places[i]]}, ElementsOf(places[i]), next_row, rows,
                         *batch->pointers[i]);
    }
    out = {.length = static_cast<int64_t>(rows),
           .n_buffers = 1,
           .n_children = std::ssize(places),
           .buffers = &batch->validity,
           .children = batch->pointers.data()};
    HandOver(std::move(batch), out);
    next_row += rows;
  }

  std::vector<std::string> names;
  Columns columns;
  std::vector<size_t> places;
  std::shared_ptr<const std::map<size_t, Vector>> elements;
  std::string time_zone;
  size_t next_row = 0;
  std::string error;
};

}  // namespace

void ExportVectors(const std::vector<std::string>& names,
                   std::shared_ptr<const std::vector<Vector>> columns, const std::string& time_zone,
                   ArrowArrayStream* out, std::vector<size_t> places,
                   std::shared_ptr<const std::map<size_t, Vector>> elements) {
  while (places.size() < names.size()) places.push_back(places.size());
  auto data = std::make_unique<StreamData>(
      StreamData{names, std::move(columns), std::move(places), std::move(elements), time_zone});
  HandOverStream(std::move(data), *out);
}

}  // namespace circa
