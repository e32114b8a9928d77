// Gatherers of the types without children.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <numeric>
#include <string_view>

#include "runtime/samplers/gatherer.h"

namespace circa::samplers {
namespace {

class NullGatherer : public Gatherer {
 public:
  NullGatherer(const Schema& schema, const std::string& column)
      : Gatherer(schema, column, 0, Validity::kNone) {}

 private:
  void AppendValues(const ArrowArray& /*array*/, Slots slots) override {
    out_.null_count += std::ssize(slots);
  }
};

class BitGatherer : public Gatherer {
 public:
  BitGatherer(const Schema& schema, const std::string& column) : Gatherer(schema, column, 2) {}

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    AppendBits(1, array.buffers[1], slots);
  }
};

class FixedGatherer : public Gatherer {
 public:
  FixedGatherer(const Schema& schema, const std::string& column, size_t width)
      : Gatherer(schema, column, 2), width_(width) {}

 protected:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    const auto* from = static_cast<const char*>(array.buffers[1]);
    char* to = Extend<char>(1, slots.size() * width_);
    const auto copy = [=](auto width) {
      ForEachFetched(
          slots.size(), [=](size_t i) { return from + slots[i] * width; },
          [=](size_t i) { std::memcpy(to + i * width, from + slots[i] * width, width); });
    };
    switch (width_) {
      case 0:
        return;
      case 1:
        return copy(std::integral_constant<size_t, 1>());
      case 2:
        return copy(std::integral_constant<size_t, 2>());
      case 4:
        return copy(std::integral_constant<size_t, 4>());
      case 8:
        return copy(std::integral_constant<size_t, 8>());
      case 16:
        return copy(std::integral_constant<size_t, 16>());
      default:
        return copy(width_);
    }
  }

 private:
  size_t width_;
};

bool AreSameMemory(const ArrowArray& a, const ArrowArray& b) {
  const auto same = [](const ArrowArray* x, const ArrowArray* y) {
    return x == nullptr || y == nullptr ? x == y : AreSameMemory(*x, *y);
  };
  return a.length == b.length && a.offset == b.offset &&
         std::equal(a.buffers, a.buffers + a.n_buffers, b.buffers, b.buffers + b.n_buffers) &&
         std::equal(a.children, a.children + a.n_children, b.children, b.children + b.n_children,
                    same) &&
         same(a.dictionary, b.dictionary);
}

// A dictionary is copied whole, which keeps its order, and only once while it stays the same.
// Sharing it would keep all of its batch alive.
class DictionaryGatherer : public FixedGatherer {
 public:
  DictionaryGatherer(const Schema& schema, const std::string& column, size_t width)
      : FixedGatherer(schema, column, width), values_(Make(schema.dictionary[0], column)) {}

  void Check(const ArrowArray& array, int64_t rows) const override {
    Gatherer::Check(array, rows);
    if (array.dictionary == nullptr) Refuse("a batch lacks the dictionary that its schema has");
    values_->Check(*array.dictionary);
  }

  bool Fits(const ArrowArray& array) const override {
    return source_ != nullptr && AreSameMemory(*source_, *array.dictionary);
  }

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    FixedGatherer::AppendValues(array, slots);
    if (!Fits(array)) copy_ = Copy(*array.dictionary);
    source_ = array.dictionary;
  }

  void FinishValues() override { out_.dictionary = copy_ ? copy_ : values_->Finish(); }

  std::shared_ptr<const Array> Copy(const ArrowArray& dictionary) {
    if (auto ours = OriginOf(dictionary)) return ours;
    Buffer<int64_t> all(dictionary.length);
    std::iota(all.begin(), all.end(), 0);
    values_->Append(dictionary, {all});
    return values_->Finish();
  }

  std::unique_ptr<Gatherer> values_;
  const ArrowArray* source_ = nullptr;
  std::shared_ptr<const Array> copy_;
};

template <typename Offset>
class StringGatherer : public Gatherer {
 public:
  StringGatherer(const Schema& schema, const std::string& column) : Gatherer(schema, column, 3) {}

  bool Fits(const ArrowArray& array) const override {
    return array.length == 0 ||
           InRange<Offset>(std::ssize(out_.buffers[2]) +
                           LoadAt<Offset>(array.buffers[1], array.offset + array.length) -
                           LoadAt<Offset>(array.buffers[1], array.offset));
  }

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    if (out_.buffers[1].empty()) *Extend<Offset>(1, 1) = 0;
    const auto* offsets = static_cast<const char*>(array.buffers[1]);
    Offset* ends = Extend<Offset>(1, slots.size());
    starts_.resize(slots.size());
    const int64_t first = std::ssize(out_.buffers[2]);
    int64_t end = first;
    ForEachFetched(
        slots.size(), [=](size_t i) { return offsets + slots[i] * sizeof(Offset); },
        [&](size_t i) {
          starts_[i] = LoadAt<Offset>(offsets, slots[i]);
          end += LoadAt<Offset>(offsets, slots[i] + 1) - starts_[i];
          ends[i] = static_cast<Offset>(end);
        });
    if (Narrow<Offset>(end) == first) return;
    // Short strings are copied in one piece of a fixed size, which the next overwrites.
    constexpr int64_t kPiece = 32;
    const int64_t last_piece = LoadAt<Offset>(offsets, array.offset + array.length) - kPiece;
    char* to = Extend<char>(2, end - first + kPiece) - first;
    const auto* from = static_cast<const char*>(array.buffers[2]);
    ForEachFetched(
        slots.size(),
        [&](size_t i) {
          __builtin_prefetch(from + starts_[i] + kPiece - 1);
          return from + starts_[i];
        },
        [&](size_t i) {
          const Offset start = *(ends + i - 1);
          if (ends[i] - start <= kPiece && starts_[i] <= last_piece) {
            std::memcpy(to + start, from + starts_[i], kPiece);
          } else {
            std::memcpy(to + start, from + starts_[i], ends[i] - start);
          }
        });
    out_.buffers[2].resize(end);
  }

  void FinishValues() override {
    if (out_.buffers[1].empty()) *Extend<Offset>(1, 1) = 0;
  }

  Buffer<int64_t> starts_;
};

class ViewGatherer : public Gatherer {
 public:
  ViewGatherer(const Schema& schema, const std::string& column) : Gatherer(schema, column, 3) {}

 private:
  // A short string takes the place of the last three fields.
  struct View {
    int32_t length, prefix, buffer, offset;
  };
  static constexpr int32_t kLongestInline = 12;
  static constexpr int32_t kFirstData = 2;

  void AppendValues(const ArrowArray& array, Slots slots) override {
    const auto* from = static_cast<const char*>(array.buffers[1]);
    View* views = Extend<View>(1, slots.size());
    const void* valid = MayHaveNulls(array) ? array.buffers[0] : nullptr;
    long_ones_.clear();
    ForEachFetched(
        slots.size(), [=](size_t i) { return from + slots[i] * sizeof(View); },
        [&](size_t i) {
          // The view of a NULL may point anywhere.
          const bool is_null = valid != nullptr && BitAt(valid, slots[i]) == 0;
          views[i] = is_null ? View{} : LoadAt<View>(from, slots[i]);
          if (views[i].length > kLongestInline)
            long_ones_.emplace_back(&views[i], Find(array, views[i]));
        });
    ForEachFetched(
        long_ones_.size(), [&](size_t i) { return long_ones_[i].second; },
        [&](size_t i) { CopyText(*long_ones_[i].first, long_ones_[i].second); });
  }

  const char* Find(const ArrowArray& array, const View& view) const {
    const int64_t last = array.n_buffers - 1;  // it has the sizes of the others
    if (view.buffer < 0 || view.buffer >= last - kFirstData || view.offset < 0 ||
        int64_t{view.offset} + view.length > LoadAt<int64_t>(array.buffers[last], view.buffer)) {
      Refuse("a string view lies outside its buffer");
    }
    return static_cast<const char*>(array.buffers[kFirstData + view.buffer]) + view.offset;
  }

  void CopyText(View& view, const char* text) {
    if (!InRange<int32_t>(std::ssize(out_.buffers.back()) + view.length))
      out_.buffers.emplace_back();
    const size_t buffer = out_.buffers.size() - 1;
    view.buffer = static_cast<int32_t>(buffer) - kFirstData;
    view.offset = static_cast<int32_t>(out_.buffers[buffer].size());
    std::memcpy(Extend<char>(buffer, view.length), text, view.length);
  }

  void FinishValues() override {
    const size_t last = out_.buffers.size();
    out_.buffers.emplace_back();
    for (size_t i = kFirstData; i < last; ++i)
      *Extend<int64_t>(last, 1) = std::ssize(out_.buffers[i]);
  }

  std::vector<std::pair<View*, const char*>> long_ones_;
};

// The bytes of one value, or a negative number if that is not fixed.
int WidthOf(std::string_view format) {
  const auto number_after = [&](size_t place) {
    int number = -1;
    std::from_chars(format.data() + place + 1, format.data() + format.size(), number);
    return number;
  };
  if (format.starts_with("w:")) return number_after(1);
  if (format.starts_with("d:")) {
    return std::ranges::count(format, ',') == 2 ? number_after(format.rfind(',')) >> 3 : 16;
  }
  static constexpr auto kWidths = std::to_array<std::pair<std::string_view, int>>(
      {{"c", 1},   {"C", 1},  {"s", 2},  {"S", 2},   {"e", 2},   {"i", 4},   {"I", 4},   {"f", 4},
       {"l", 8},   {"L", 8},  {"g", 8},  {"tdD", 4}, {"tdm", 8}, {"tts", 4}, {"ttm", 4}, {"ttu", 8},
       {"ttn", 8}, {"ts", 8}, {"tD", 8}, {"tiM", 4}, {"tiD", 8}, {"tin", 16}});
  for (const auto& [start, width] : kWidths) {
    if (start.size() == 2 ? format.starts_with(start) : format == start) return width;
  }
  return -1;
}

}  // namespace

std::unique_ptr<Gatherer> MakeFlatGatherer(const Schema& schema, const std::string& column) {
  const std::string& format = schema.format;
  if (const int width = WidthOf(format); width >= 0) {
    if (schema.dictionary.empty()) return std::make_unique<FixedGatherer>(schema, column, width);
    return std::make_unique<DictionaryGatherer>(schema, column, width);
  }
  if (format == "n") return std::make_unique<NullGatherer>(schema, column);
  if (format == "b") return std::make_unique<BitGatherer>(schema, column);
  if (format == "u" || format == "z")
    return std::make_unique<StringGatherer<int32_t>>(schema, column);
  if (format == "U" || format == "Z")
    return std::make_unique<StringGatherer<int64_t>>(schema, column);
  if (format == "vu" || format == "vz") return std::make_unique<ViewGatherer>(schema, column);
  return nullptr;
}

}  // namespace circa::samplers
