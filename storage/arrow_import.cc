#include "storage/arrow_import.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "storage/arrow_parts.h"
#include "storage/column_error.h"
#include "storage/string_pool.h"

namespace circa {
namespace {

double FromHalf(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int mantissa = bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? 2 * mantissa : 1024 + mantissa, exponent - 25);
  if (exponent == 31) magnitude = mantissa == 0 ? HUGE_VAL : std::nan("");
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

// The two ways in which rows map to the slots of an array's buffers.
struct Consecutive {
  size_t first;
  size_t operator[](size_t row) const { return first + row; }
};
using Listed = const int64_t*;

template <typename Slots>
void MarkNulls(const ArrowArray& array, Slots slots, Vector& out) {
  if (!MayHaveNulls(array)) return;
  const size_t count = out.size;
  out.valid.resize(count, 1);
  uint8_t* valid = out.valid.data();
  const void* bits = array.buffers[0];
  size_t row = 0;
  if constexpr (std::is_same_v<Slots, Consecutive>) {
    for (; row < count && slots[row] % 8 != 0; ++row) valid[row] &= BitAt(bits, slots[row]);
    for (; row + 8 <= count; row += 8) {
      // Spreads eight bits over eight bytes.
      const uint64_t copies = LoadAt<uint8_t>(bits, slots[row] / 8) * uint64_t{0x0101010101010101};
      const uint64_t flags = ((copies & 0x8040201008040201) + 0x7f7f7f7f7f7f7f7f) >> 7;
      const uint64_t both = LoadAt<uint64_t>(valid + row, 0) & flags;
      std::memcpy(valid + row, &both, sizeof(both));
    }
  }
  for (; row < count; ++row) valid[row] &= BitAt(bits, slots[row]);
}

void MarkAllNull(Vector& out) { out = Vector::Repeat(Value::Null(out.type), out.size); }

// Fills a vector, whose NULLs are already marked, from the slots of one array.
template <typename Slots>
class ValueReader {
 public:
  ValueReader(const std::string& name, const ArrowArray& array, Slots slots, Vector& out)
      : name_(name), array_(array), slots_(slots), out_(out) {}

  void Read(ArrowLayout layout) {
    using enum ArrowLayout;
    switch (layout) {
      case kNull:
        return MarkAllNull(out_);
      case kBits:
        return Fill<int64_t>([](const void* data, size_t slot) { return BitAt(data, slot); });
      case kInt8:
        return Integers<int8_t>();
      case kInt16:
        return Integers<int16_t>();
      case kInt32:
        return Integers<int32_t>();
      case kInt64:
        return Integers<int64_t>();
      case kInt128:
        return Decimals<2>();
      case kInt256:
        return Decimals<4>();
      case kUInt8:
        return Integers<uint8_t>();
      case kUInt16:
        return Integers<uint16_t>();
      case kUInt32:
        return Integers<uint32_t>();
      case kUInt64:
        return Integers<uint64_t>();
      case kHalf:
        return Fill<double>(
            [](const void* data, size_t slot) { return FromHalf(LoadAt<uint16_t>(data, slot)); });
      case kFloat:
        return Copy<float, double>();
      case kDouble:
        return Copy<double, double>();
      case kDateMilliseconds:
        return Fill<int64_t>(
            [](const void* data, size_t slot) { return LoadAt<int64_t>(data, slot) / 86'400'000; });
      case kString:
        return Strings<int32_t>();
      case kLargeString:
        return Strings<int64_t>();
      case kStringView:
        return Views();
    }
  }

 private:
  template <typename To, typename Load>
  void Fill(Load load) {
    To* __restrict values = out_.values<To>().data();
    const void* data = array_.buffers[1];
    const Slots slots = slots_;
    for (size_t row = 0, count = out_.size; row < count; ++row) {
      values[row] = load(data, slots[row]);
    }
  }

  template <typename From, typename To>
  void Copy() {
    Fill<To>(
        [](const void* data, size_t slot) { return static_cast<To>(LoadAt<From>(data, slot)); });
  }

  template <typename From>
  void Integers() {
    PhysicalOf(out_.type) == Physical::kInt64 ? Copy<From, int64_t>() : Copy<From, Int128>();
  }

  template <size_t kWords>
  void Decimals() {
    PhysicalOf(out_.type) == Physical::kInt64 ? Truncate<kWords, int64_t>()
                                              : Truncate<kWords, Int128>();
  }

  // Keeps the low words of each integer. The others must only repeat its sign.
  template <size_t kWords, typename To>
  void Truncate() {
    const auto excess = [](const void* data, size_t slot) {
      constexpr size_t kKept = sizeof(To) / sizeof(int64_t);
      const int64_t sign = LoadAt<int64_t>(data, slot * kWords + kKept - 1) >> 63;
      int64_t bits = 0;
      for (size_t i = kKept; i < kWords; ++i)
        bits |= LoadAt<int64_t>(data, slot * kWords + i) ^ sign;
      return bits;
    };
    int64_t any_excess = 0;
    Fill<To>([&](const void* data, size_t slot) {
      any_excess |= excess(data, slot);
      return LoadAt<To>(data, slot * (kWords * sizeof(int64_t) / sizeof(To)));
    });
    for (size_t row = 0; any_excess != 0 && row < out_.size; ++row) {
      if (!out_.IsNull(row) && excess(array_.buffers[1], slots_[row]) != 0) {
        RefuseOutOfRange(name_, out_.type);
      }
    }
  }

  struct Located {
    const char* text;
    size_t size;
    const char* buffer_end;
  };

  template <typename Locate>
  void FillTexts(Locate locate) {
    static constexpr std::array<char, StringPool::kPadding> kEmpty{};
    std::string_view* texts = out_.texts.data();
    const uint8_t* valid = out_.valid.empty() ? nullptr : out_.valid.data();
    const Slots slots = slots_;
    for (size_t row = 0, count = out_.size; row < count; ++row) {
      if (valid != nullptr && valid[row] == 0) {
        texts[row] = {kEmpty.data(), 0};
        continue;
      }
      const auto [text, size, end] = locate(slots[row]);
      const bool usual = size <= StringPool::kLongest &&
                         end - text >= static_cast<ptrdiff_t>(StringPool::kPadding);
      texts[row] = {usual ? text : Pad(text, size), size};
    }
  }

  [[gnu::cold, gnu::noinline]] const char* Pad(const char* text, size_t size) {
    if (size > StringPool::kLongest) {
      RefuseColumn(name_, "it holds a string of more than 1 GiB. Shorten it or leave it out");
    }
    if (arena_ == nullptr) arena_ = &out_.NewArena();
    char* copy = arena_->Allocate(size + StringPool::kPadding);
    std::fill_n(std::copy_n(text, size, copy), StringPool::kPadding, 0);
    return copy;
  }

  template <typename Offset>
  void Strings() {
    const void* offsets = array_.buffers[1];
    const auto* bytes = static_cast<const char*>(array_.buffers[2]);
    const char* end = bytes + LoadAt<Offset>(offsets, array_.offset + array_.length);
    FillTexts([=](size_t slot) {
      const auto start = LoadAt<Offset>(offsets, slot);
      const auto size = static_cast<size_t>(LoadAt<Offset>(offsets, slot + 1) - start);
      return Located{bytes + start, size, end};
    });
  }

  // A view is a length and then either a short string, or a prefix, a buffer and an offset.
  void Views() {
    constexpr size_t kViewBytes = 16;
    constexpr uint32_t kLongestInline = 12;
    const auto* views = static_cast<const char*>(array_.buffers[1]);
    const size_t data_buffers = array_.n_buffers - 3;
    // The views count as buffer 0, so that both kinds of string are found without a branch.
    const void* const* starts = array_.buffers + 1;
    const void* sizes = array_.buffers[array_.n_buffers - 1];
    const std::array<int64_t, 1> own_size = {(array_.offset + array_.length) * int64_t{kViewBytes}};
    const std::array<const void*, 2> size_lists = {own_size.data(), sizes};
    FillTexts([&, views, starts, data_buffers](size_t slot) {
      const char* view = views + slot * kViewBytes;
      const auto length = LoadAt<uint32_t>(view, 0);
      const size_t outside = length > kLongestInline ? 1 : 0;
      const size_t number = LoadAt<uint32_t>(view, 2) & -outside;
      const size_t offset =
          (LoadAt<uint32_t>(view, 3) & -outside) | ((slot * kViewBytes + 4) & (outside - 1));
      if (number + outside > data_buffers) RefuseColumn(name_, "a string view has no buffer");
      const auto* start = static_cast<const char*>(starts[number + outside]);
      const auto size = LoadAt<uint64_t>(size_lists[outside], number);
      if (offset + length > size) RefuseColumn(name_, "a string view lies outside its buffer");
      return Located{start + offset, length, start + size};
    });
  }

  const std::string& name_;
  const ArrowArray& array_;
  Slots slots_;
  Vector& out_;
  TextArena* arena_ = nullptr;
};

void ReadThroughDictionary(const ArrowColumn& column, const ArrowArray& array, Consecutive slots,
                           Vector& out) {
  const ArrowArray& dictionary = *array.dictionary;
  Vector indices({TypeId::kBigInt}, out.size);
  ValueReader(column.field.name, array, slots, indices).Read(*column.index_layout);
  for (size_t row = 0; row < out.size; ++row) {
    int64_t& index = indices.integers[row];
    if (index < 0 || index >= dictionary.length) {
      if (!out.IsNull(row)) RefuseColumn(column.field.name, "an index lies outside its dictionary");
      index = 0;
    }
    index += dictionary.offset;
  }
  if (dictionary.length == 0 || column.layout == ArrowLayout::kNull) return MarkAllNull(out);
  const Listed entries = indices.integers.data();
  MarkNulls(dictionary, entries, out);
  ValueReader(column.field.name, dictionary, entries, out).Read(column.layout);
}

}  // namespace

void BatchColumn::Read(size_t first, size_t count, Vector& out) const {
  const ArrowArray& array = *batch.children[index];
  out.Reset(column.field.type, count);
  const Consecutive slots{first + batch.offset + array.offset};
  MarkNulls(batch, Consecutive{first + batch.offset}, out);
  MarkNulls(array, slots, out);
  if (column.index_layout) {
    ReadThroughDictionary(column, array, slots, out);
  } else {
    ValueReader(column.field.name, array, slots, out).Read(column.layout);
  }
  for (size_t row = 0; column.multiplier != 1 && row < count; ++row) {
    int64_t& value = out.integers[row];
    if (__builtin_mul_overflow(value, column.multiplier, &value) && !out.IsNull(row)) {
      RefuseOutOfRange(column.field.name, out.type);
    }
  }
}

uint64_t BatchColumn::TextBytes(size_t first, size_t count) const {
  if (!IsText(column.field.type)) return 0;
  const ArrowArray& array = *batch.children[index];
  uint64_t bytes = 0;
  if (column.index_layout || MayHaveNulls(array) || MayHaveNulls(batch)) {
    Vector rows;
    for (size_t done = 0; done < count; done += kImportRows) {
      Read(first + done, std::min(kImportRows, count - done), rows);
      for (const std::string_view text : rows.texts) bytes += text.size();
    }
    return bytes;
  }
  const size_t start = first + batch.offset + array.offset;
  const void* data = array.buffers[1];
  if (column.layout == ArrowLayout::kString) {
    return LoadAt<int32_t>(data, start + count) - LoadAt<int32_t>(data, start);
  }
  if (column.layout == ArrowLayout::kLargeString) {
    return LoadAt<int64_t>(data, start + count) - LoadAt<int64_t>(data, start);
  }
  for (size_t slot = start; slot < start + count; ++slot) bytes += LoadAt<uint32_t>(data, slot * 4);
  return bytes;
}

}  // namespace circa
