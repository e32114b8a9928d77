// Gatherers of the types with children.
#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <string_view>

#include "runtime/samplers/gatherer.h"

namespace circa::samplers {
namespace {

// The numbers that follow the colon of a format.
std::vector<int> NumbersOf(std::string_view format) {
  std::vector<int> numbers;
  const char* end = format.data() + format.size();
  for (const char* separator = format.data() + format.find(':'); separator + 1 < end;) {
    separator = std::from_chars(separator + 1, end, numbers.emplace_back()).ptr;
  }
  return numbers;
}

// A struct or a sparse union: each child has a row for each of its own.
class RecordGatherer : public Gatherer {
 public:
  RecordGatherer(const Schema& schema, const std::string& column, bool is_union)
      : Gatherer(schema, column, 1, is_union ? Validity::kNone : Validity::kBitmap),
        is_union_(is_union) {}

  void Check(const ArrowArray& array, int64_t rows) const override {
    Gatherer::Check(array, rows);
    for (size_t i = 0; i < children_.size() && array.length > 0; ++i) {
      children_[i]->Check(*array.children[i], array.offset + array.length);
    }
  }

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    for (size_t i = 0; is_union_ && i < slots.size(); ++i) {
      *Extend<int8_t>(0, 1) = LoadAt<int8_t>(array.buffers[0], slots[i]);
    }
    for (size_t i = 0; i < children_.size(); ++i) children_[i]->Append(*array.children[i], slots);
  }

  bool is_union_;
};

// Each row is a range of the one child's rows.
template <typename Offset>
class RangeGatherer : public Gatherer {
 public:
  using Gatherer::Gatherer;

  bool Fits(const ArrowArray& array) const override {
    return InRange<Offset>(children_[0]->length() + array.children[0]->length) &&
           Gatherer::Fits(array);
  }

 protected:
  // How many rows the child has, with those that wait.
  Offset end() const { return Narrow<Offset>(children_[0]->length() + std::ssize(waiting_)); }

  void AddRange(const ArrowArray& array, int64_t first, int64_t count) {
    constexpr size_t kMostWaiting = 1 << 14;
    if (first < 0 || count < 0 || first + count > array.children[0]->length) {
      Refuse("a list lies outside its values");
    }
    waiting_.resize(waiting_.size() + count);
    std::iota(waiting_.end() - count, waiting_.end(), first);
    if (waiting_.size() >= kMostWaiting) AppendWaiting(array);
  }

  void AppendWaiting(const ArrowArray& array) {
    children_[0]->Append(*array.children[0], {waiting_});
    waiting_.clear();
  }

 private:
  Buffer<int64_t> waiting_;
};

template <typename Offset>
class ListGatherer : public RangeGatherer<Offset> {
 public:
  ListGatherer(const Schema& schema, const std::string& column)
      : RangeGatherer<Offset>(schema, column, 2) {}

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    Offset* starts = this->template Extend<Offset>(1, slots.size());
    const auto* offsets = static_cast<const char*>(array.buffers[1]);
    ForEachFetched(
        slots.size(), [=](size_t i) { return offsets + slots[i] * sizeof(Offset); },
        [&](size_t i) {
          starts[i] = this->end();
          const int64_t first = LoadAt<Offset>(offsets, slots[i]);
          this->AddRange(array, first, LoadAt<Offset>(offsets, slots[i] + 1) - first);
        });
    this->AppendWaiting(array);
  }

  void FinishValues() override { *this->template Extend<Offset>(1, 1) = this->end(); }
};

template <typename Offset>
class ListViewGatherer : public RangeGatherer<Offset> {
 public:
  ListViewGatherer(const Schema& schema, const std::string& column)
      : RangeGatherer<Offset>(schema, column, 3) {}

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    Offset* starts = this->template Extend<Offset>(1, slots.size());
    Offset* sizes = this->template Extend<Offset>(2, slots.size());
    for (size_t i = 0; i < slots.size(); ++i) {
      const bool is_null = MayHaveNulls(array) && BitAt(array.buffers[0], slots[i]) == 0;
      starts[i] = this->end();
      sizes[i] = is_null ? 0 : LoadAt<Offset>(array.buffers[2], slots[i]);
      if (sizes[i] != 0)
        this->AddRange(array, LoadAt<Offset>(array.buffers[1], slots[i]), sizes[i]);
    }
    this->AppendWaiting(array);
  }
};

class FixedListGatherer : public RangeGatherer<int64_t> {
 public:
  FixedListGatherer(const Schema& schema, const std::string& column)
      : RangeGatherer(schema, column, 1), size_(NumbersOf(schema.format).at(0)) {}

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    for (size_t i = 0; i < slots.size(); ++i) AddRange(array, slots[i] * size_, size_);
    AppendWaiting(array);
  }

  int64_t size_;
};

class DenseUnionGatherer : public Gatherer {
 public:
  DenseUnionGatherer(const Schema& schema, const std::string& column)
      : Gatherer(schema, column, 2, Validity::kNone), ids_(NumbersOf(schema.format)) {}

 private:
  void AppendValues(const ArrowArray& array, Slots slots) override {
    std::vector<Buffer<int64_t>> rows(children_.size());
    for (size_t i = 0; i < slots.size(); ++i) {
      const auto id = LoadAt<int8_t>(array.buffers[0], slots[i]);
      const auto row = LoadAt<int32_t>(array.buffers[1], slots[i]);
      const size_t child = std::ranges::find(ids_, id) - ids_.begin();
      if (child >= rows.size() || row < 0 || row >= array.children[child]->length) {
        Refuse("a union's value lies outside its children");
      }
      *Extend<int8_t>(0, 1) = id;
      *Extend<int32_t>(1, 1) =
          Narrow<int32_t>(children_[child]->length() + std::ssize(rows[child]));
      rows[child].push_back(row);
    }
    for (size_t i = 0; i < rows.size(); ++i) children_[i]->Append(*array.children[i], {rows[i]});
  }

  std::vector<int> ids_;
};

// Run-end encoding. The children are the ends of the runs and their values.
template <typename End>
class RunGatherer : public Gatherer {
 public:
  RunGatherer(const Schema& schema, const std::string& column)
      : Gatherer(schema, column, 0, Validity::kNone) {}

  bool Fits(const ArrowArray& array) const override {
    return InRange<End>(length() + array.length) && Gatherer::Fits(array);
  }

 private:
  int64_t RunOf(const ArrowArray& ends, int64_t slot) const {
    int64_t low = 0;
    for (int64_t high = ends.length; low < high;) {
      const int64_t middle = std::midpoint(low, high);
      LoadAt<End>(ends.buffers[1], ends.offset + middle) <= slot ? low = middle + 1 : high = middle;
    }
    if (low == ends.length) Refuse("its runs end before its rows do");
    return low;
  }

  void AppendValues(const ArrowArray& array, Slots slots) override {
    Buffer<int64_t> runs;
    Buffer<End> ends;
    for (size_t i = 0; i < slots.size(); ++i) {
      const int64_t run = RunOf(*array.children[0], slots[i]);
      if (runs.empty() || runs.back() != run) runs.push_back(run);
      ends.resize(runs.size());
      ends.back() = Narrow<End>(length() + static_cast<int64_t>(i) + 1);
    }
    children_[1]->Append(*array.children[1], {runs});
    std::iota(runs.begin(), runs.end(), 0);
    std::array<const void*, 2> buffers = {nullptr, ends.data()};
    children_[0]->Append({.length = std::ssize(ends), .n_buffers = 2, .buffers = buffers.data()},
                         {runs});
  }
};

}  // namespace

std::unique_ptr<Gatherer> MakeNestedGatherer(const Schema& schema, const std::string& column) {
  const std::string& format = schema.format;
  if (format == "+s" || format.starts_with("+us:")) {
    return std::make_unique<RecordGatherer>(schema, column, format != "+s");
  }
  if (format.starts_with("+ud:")) return std::make_unique<DenseUnionGatherer>(schema, column);
  if (format == "+r" && schema.children.size() == 2) {
    const std::string& end = schema.children[0].format;
    if (end == "s") return std::make_unique<RunGatherer<int16_t>>(schema, column);
    if (end == "i") return std::make_unique<RunGatherer<int32_t>>(schema, column);
    if (end == "l") return std::make_unique<RunGatherer<int64_t>>(schema, column);
  }
  if (schema.children.size() != 1) return nullptr;
  if (format == "+l" || format == "+m")
    return std::make_unique<ListGatherer<int32_t>>(schema, column);
  if (format == "+L") return std::make_unique<ListGatherer<int64_t>>(schema, column);
  if (format == "+vl") return std::make_unique<ListViewGatherer<int32_t>>(schema, column);
  if (format == "+vL") return std::make_unique<ListViewGatherer<int64_t>>(schema, column);
  if (format.starts_with("+w:")) return std::make_unique<FixedListGatherer>(schema, column);
  return nullptr;
}

}  // namespace circa::samplers
