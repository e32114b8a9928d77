// For kernels that take each step on many texts at once, without a branch on each.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>

#include "expression/kernel.h"
#include "kernels/texts.h"

namespace circa::scalar {

// The texts of some rows that are still of interest, in the order of their rows.
class TextRun {
 public:
  static constexpr size_t kMost = 256;

  TextRun() = default;
  // Takes the live rows from `first` on. A search may take as long for each byte as other work for
  // a row, so long texts end the run early, for a checkpoint.
  TextRun(const Call& call, size_t first) : end_(std::min(call.rows, first + kMost)) {
    const detail::Reader<Text> given(call.arguments[0]);
    const uint8_t* live = call.all_live ? nullptr : call.live;
    size_t size = 0;
    size_t bytes = 0;
    if (live == nullptr && given.mask != 0 && given[first].size() <= kLongText) {
      const std::span all(given.values + first, end_ - first);
      const size_t total = std::transform_reduce(all.begin(), all.end(), size_t{0}, std::plus(),
                                                 [](Text text) { return text.size(); });
      if (total <= kMost * kLongText) {
        std::ranges::copy(all, texts_.begin());
        std::iota(rows_.begin(), rows_.end(), static_cast<uint32_t>(first));
        size_ = all.size();
        Spend(total);
        return;
      }
    }
    for (size_t row = first, end = end_; row < end; ++row) {
      const size_t is_live = live == nullptr ? 1 : live[row];
      texts_[size] = given[row];
      rows_[size] = static_cast<uint32_t>(row);
      size += is_live;
      bytes += given[row].size() * is_live;
      if (given[row].size() * is_live > kLongText) [[unlikely]]
        end_ = end = row + 1;
    }
    size_ = size;
    Spend(bytes);
  }

  // Replaces them by one text.
  void Hold(Text text) {
    texts_[0] = text;
    rows_[0] = 0;
    size_ = 1;
  }

  size_t end() const { return end_; }
  size_t size() const { return size_; }
  size_t row(size_t i) const { return rows_[i]; }
  std::span<Text> texts() { return std::span(texts_).first(size_); }

  // Sets the result of each one's row to `value(text, i)`.
  template <typename Out, typename Value>
  void Put(Out* results, const Value& value) const {
    const size_t size = size_;
    if (size > 0 && rows_[size - 1] - rows_[0] == size - 1) {
      results += rows_[0];
      for (size_t i = 0; i < size; ++i) results[i] = value(texts_[i], i);
    } else {
      for (size_t i = 0; i < size; ++i) results[rows_[i]] = value(texts_[i], i);
    }
  }

  // Keeps those for which `passes(text, i)` is true. It may shorten the text.
  template <typename Test>
  void KeepIf(const Test& passes) {
    // Testing and moving are apart, so that no load has to wait for the place of a store.
    size_t kept = 0;
    for (size_t first = 0, size = size_; first < size; first += 64) {
      uint64_t passed = 0;
      for (size_t i = first; i < std::min(size, first + 64); ++i)
        passed |= uint64_t{passes(texts_[i], i)} << (i % 64);
      for (; passed != 0; passed &= passed - 1, ++kept) {
        const size_t i = first + std::countr_zero(passed);
        texts_[kept] = texts_[i];
        rows_[kept] = rows_[i];
      }
    }
    size_ = kept;
  }

  // Where `sought` first occurs in each, or -1.
  std::array<int64_t, kMost> Find(Text sought) {
    std::array<int64_t, kMost> places;
    FindInEach(texts(), sought, places.data());
    return places;
  }

  void KeepContaining(Text sought) {
    KeepIf([places = Find(sought)](Text /*text*/, size_t i) { return places[i] >= 0; });
  }

  // The same, and leaves what follows its first occurrence.
  void SkipPast(Text sought) {
    KeepIf([places = Find(sought), size = sought.size()](Text& text, size_t i) {
      text.remove_prefix((places[i] + size) & -size_t{places[i] >= 0});
      return places[i] >= 0;
    });
  }

 private:
  static constexpr size_t kLongText = 256;

  size_t end_ = 0;
  size_t size_ = 0;
  std::array<Text, kMost> texts_;
  std::array<uint32_t, kMost> rows_;
};

// Sets all results to 0 or the empty text, and calls `visit(run, results)` until the runs have
// covered the live rows of the first argument.
template <typename Out, typename Visit>
void ForTextRuns(const Call& call, const Visit& visit) {
  std::fill_n(call.results<Out>(), call.rows, Out{});
  for (size_t first = 0; first < call.rows;) {
    TextRun run(call, first);
    visit(run, call.results<Out>());
    first = run.end();
  }
}

// The result is whether `filter(run)` keeps the row.
template <typename Filter>
void FilterTexts(const Call& call, const Filter& filter) {
  ForTextRuns<int64_t>(call, [&](TextRun& run, int64_t* results) {
    filter(run);
    run.Put(results, [](Text /*text*/, size_t /*i*/) { return 1; });
  });
}

}  // namespace circa::scalar
