// Sorts by one 64-bit digit of the key at a time, and looks at the next only among rows that tie.
#include "expression/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/counting_sort.h"
#include "base/paced.h"
#include "base/parallel.h"
#include "base/parallel_copy.h"
#include "expression/calendar.h"
#include "kernels/sort_keys.h"

namespace circa {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr size_t kTextDigitBytes = 7;  // the eighth byte tells how many are left
// Texts that still tie after this many digits are compared whole.
constexpr size_t kTextDigits = 8;

constexpr size_t kCachedEntries = size_t{1} << 14;
constexpr size_t kParallelEntries = size_t{1} << 15;
constexpr size_t kMostParts = 16;

struct Entry {
  uint64_t key;
  uint32_t row;
};
using Entries = std::span<Entry>;

// Digit 0 of a column tells NULLs from values. The values' digits follow.
struct Digit {
  size_t column = 0;
  size_t place = 0;
};

uint64_t RealKey(double value) {
  if (std::isnan(value)) return ~uint64_t{0};
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

uint64_t TextKey(std::string_view text, size_t offset) {
  const size_t left = text.size() - offset;
  uint64_t key = std::min(left, kTextDigitBytes + 1);
  if (uint64_t word = 0; text.size() >= sizeof(word) && left > 0) {
    // The last word of the text, if fewer bytes are left.
    const size_t start = std::min(offset, text.size() - sizeof(word));
    std::memcpy(&word, &text[start], sizeof(word));
    return key | (__builtin_bswap64(word) << 8 * (offset - start) & ~uint64_t{0xff});
  }
  for (size_t i = 0; i < std::min(left, kTextDigitBytes); ++i) {
    key |= uint64_t{static_cast<uint8_t>(text[offset + i])} << (56 - 8 * i);
  }
  return key;
}

// Drops entries that cannot be among the first `wanted`, and keeps the order of the rest.
Entries KeepCandidates(Entries entries, size_t wanted) {
  std::vector<uint64_t> best;
  PacedReserve(best, 2 * wanted + 64);
  uint64_t threshold = ~uint64_t{0};
  const auto shrink = [&] {
    std::nth_element(best.begin(), best.begin() + static_cast<ptrdiff_t>(wanted - 1), best.end(),
                     Paced(std::less()));
    best.resize(wanted);
    threshold = best.back();
  };
  PacedForEach(entries, [&](const Entry& entry) {
    if (entry.key >= threshold) return;
    best.push_back(entry.key);
    if (best.size() == 2 * wanted + 64) shrink();
  });
  if (best.size() >= wanted) shrink();
  size_t kept = 0;
  PacedForEach(entries, [&](const Entry& entry) {
    if (entry.key <= threshold) entries[kept++] = entry;
  });
  return entries.first(kept);
}

class Sorter {
 public:
  Sorter(std::span<const SortColumn> columns, size_t rows, size_t limit)
      : columns_(columns), limit_(limit), entries_(rows), spare_(rows) {
    ParallelRuns<Entry>(rows, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) entries_[row].row = static_cast<uint32_t>(row);
    });
  }

  std::vector<uint32_t> Run() {
    Sort(entries_, {});
    auto rows = PacedZeros<uint32_t>(limit_);
    ParallelRuns<Entry>(limit_, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) rows[i] = entries_[i].row;
    });
    return rows;
  }

 private:
  size_t PositionOf(Entries entries) const { return entries.data() - entries_.data(); }

  // `entries` tie on all earlier digits, and are in the order of their rows.
  void Sort(Entries entries, Digit digit) {
    if (digit.column == columns_.size() || PositionOf(entries) >= limit_) return;
    if (digit.place == 0 && columns_[digit.column].values->valid.empty()) digit.place = 1;
    FillKeys(entries, digit);
    const size_t wanted = limit_ - PositionOf(entries);
    Order(wanted < entries.size() / 4 ? KeepCandidates(entries, wanted) : entries, digit);
  }

  void FillKeys(Entries entries, Digit digit) const {
    const SortColumn& column = columns_[digit.column];
    const Vector& values = *column.values;
    const bool reversed = digit.place == 0 ? !column.nulls_first : column.descending;
    const uint64_t flip = reversed ? ~uint64_t{0} : 0;
    const auto fill = [&](auto key_of) {
      ParallelRuns<Entry>(entries.size(), [&](size_t begin, size_t end) {
        const Entries run = entries.subspan(begin, end - begin);
        if (digit.place > 0 && IsText(values.type)) FetchTexts(run, values, digit);
        for (Entry& entry : run) entry.key = key_of(entry.row) ^ flip;
      });
    };
    if (digit.place == 0) return fill([&](uint32_t row) { return uint64_t{values.valid[row]}; });
    switch (PhysicalOf(values.type)) {
      case Physical::kInt64:
        return fill([&](uint32_t row) { return values.integers[row] ^ kSignBit; });
      case Physical::kDouble:
        return fill([&](uint32_t row) { return RealKey(values.reals[row]); });
      case Physical::kInt128:
        return fill([&](uint32_t row) {
          Int128 value = values.wide[row];
          if (values.type.id == TypeId::kInterval) value = scalar::Interval::Of(value).Length();
          return digit.place == 1 ? static_cast<uint64_t>(value >> 64) ^ kSignBit
                                  : static_cast<uint64_t>(value);
        });
      case Physical::kText:
        if (digit.place > kTextDigits) return RankTexts(entries, column);
        return fill([&](uint32_t row) {
          return TextKey(values.texts[row], (digit.place - 1) * kTextDigitBytes);
        });
    }
  }

  // Each step has a loop of its own, so that the cache misses of many rows overlap.
  // GCC drops the call of a function that only prefetches.
  [[gnu::always_inline]] static void FetchTexts(Entries entries, const Vector& values,
                                                Digit digit) {
    const size_t offset = (digit.place - 1) * kTextDigitBytes;
    for (const Entry& entry : entries) __builtin_prefetch(&values.texts[entry.row], 0, 2);
    for (const Entry& entry : entries)
      __builtin_prefetch(values.texts[entry.row].data() + offset, 0, 2);
  }

  static void RankTexts(Entries entries, const SortColumn& column) {
    const auto& texts = column.values->texts;
    std::stable_sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
      Spend(4);
      return column.descending ? texts[b.row] < texts[a.row] : texts[a.row] < texts[b.row];
    });
    entries[0].key = 0;
    for (size_t i = 1; i < entries.size(); ++i) {
      Spend(4);
      entries[i].key = texts[entries[i].row] == texts[entries[i - 1].row] ? entries[i - 1].key : i;
    }
  }

  // The digit that comes next for the rows that have this key.
  Digit After(Digit digit, uint64_t key) const {
    const SortColumn& column = columns_[digit.column];
    bool has_more = digit.place == 1 && PhysicalOf(column.values->type) == Physical::kInt128;
    if (digit.place == 0) {
      has_more = (key & 1) == (column.nulls_first ? 1 : 0);
    } else if (IsText(column.values->type)) {
      const auto left = static_cast<uint8_t>(column.descending ? ~key : key);
      has_more = digit.place <= kTextDigits && left > kTextDigitBytes;
    }
    return has_more ? Digit{digit.column, digit.place + 1} : Digit{digit.column + 1, 0};
  }

  // A stable sort on the keys.
  void Order(Entries entries, Digit digit) {
    constexpr size_t kFewEntries = 12;
    if (entries.size() < 2 || PositionOf(entries) >= limit_) return;
    if (entries.size() <= kFewEntries) return OrderFew(entries, digit);
    const size_t parts = std::clamp<size_t>(entries.size() / kParallelEntries, 1, kMostParts);
    std::array<std::pair<uint64_t, uint64_t>, kMostParts> ranges;
    ForParts(entries.size(), parts, [&](size_t part, size_t begin, size_t end) {
      uint64_t least = ~uint64_t{0};
      uint64_t greatest = 0;
      PacedForEach(entries.subspan(begin, end - begin), [&](const Entry& entry) {
        least = std::min(least, entry.key);
        greatest = std::max(greatest, entry.key);
      });
      ranges[part] = {least, greatest};
    });
    auto [least, greatest] = ranges[0];
    for (const auto& range : std::span(ranges).first(parts)) {
      least = std::min(least, range.first);
      greatest = std::max(greatest, range.second);
    }
    if (least == greatest) return Sort(entries, After(digit, least));
    if (entries.size() <= kCachedEntries) return OrderCached(entries, digit, least, greatest);
    Spread(entries, digit, least, greatest, parts);
  }

  // One step of a radix sort, on the highest bits that differ.
  void Spread(Entries entries, Digit digit, uint64_t least, uint64_t greatest, size_t parts) {
    constexpr int kBits = 10;
    const int shift = std::max(0, static_cast<int>(std::bit_width(greatest - least)) - kBits);
    const size_t buckets = ((greatest - least) >> shift) + 1;
    Entry* spare = spare_.data() + PositionOf(entries);
    TouchInParallel(Entries(spare, entries.size()));
    const Buffer<uint32_t> starts = CountingSort<uint32_t>(
        entries.size(), buckets, parts, [=](size_t i) { return (entries[i].key - least) >> shift; },
        [=](size_t i, uint32_t place) { spare[place] = entries[i]; });
    const auto order_bucket = [&](size_t bucket) {
      const Entries own = entries.subspan(starts[bucket], starts[bucket + 1] - starts[bucket]);
      CopyInParallel<Entry>({spare + starts[bucket], own.size()}, own.data());
      Order(own, digit);
    };
    if (entries.size() >= kParallelEntries) return ParallelFor(buckets, order_bucket);
    for (size_t bucket = 0; bucket < buckets; ++bucket) order_bucket(bucket);
  }

  // Sorts words that hold the leading bits of a key above its place.
  void OrderCached(Entries entries, Digit digit, uint64_t least, uint64_t greatest) {
    constexpr int kPlaceBits = std::countr_zero(kCachedEntries);
    const int shift =
        std::max(0, static_cast<int>(std::bit_width(greatest - least)) + kPlaceBits - 63);
    const size_t size = entries.size();
    Spend(size);
    Entry* spare = spare_.data() + PositionOf(entries);
    std::ranges::copy(entries, spare);
    {
      Buffer<int64_t> words(size);
      for (size_t i = 0; i < size; ++i)
        words[i] = static_cast<int64_t>((entries[i].key - least) >> shift << kPlaceBits | i);
      SortKeys(words);
      for (size_t i = 0; i < size; ++i) entries[i] = spare[words[i] & (kCachedEntries - 1)];
    }
    for (size_t start = 0, end = 1; start < size; start = end++) {
      const uint64_t leading = (entries[start].key - least) >> shift;
      while (end < size && (entries[end].key - least) >> shift == leading) ++end;
      if (end - start > 1) Order(entries.subspan(start, end - start), digit);
    }
  }

  void OrderFew(Entries entries, Digit digit) {
    for (size_t i = 1; i < entries.size(); ++i) {
      const Entry entry = entries[i];
      size_t place = i;
      for (; place > 0 && entries[place - 1].key > entry.key; --place) {
        entries[place] = entries[place - 1];
      }
      entries[place] = entry;
    }
    for (size_t start = 0, end = 1; start < entries.size(); start = end++) {
      while (end < entries.size() && entries[end].key == entries[start].key) ++end;
      if (end - start > 1)
        Sort(entries.subspan(start, end - start), After(digit, entries[start].key));
    }
  }

  std::span<const SortColumn> columns_;
  size_t limit_;
  Buffer<Entry> entries_;
  Buffer<Entry> spare_;
};

// Joins the leading columns into one, as far as they are integers without NULLs whose ranges fit a
// word together. That saves fetching a later one for each row that ties. Returns how many they are.
size_t PackLeading(std::span<const SortColumn> columns, size_t rows, Vector& packed) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  const auto width = [](std::pair<uint64_t, uint64_t> range) {
    return static_cast<int>(std::bit_width(range.second - range.first));
  };
  int bits = 0;
  for (const SortColumn& column : columns) {
    const Vector& values = *column.values;
    if (PhysicalOf(values.type) != Physical::kInt64 || !values.valid.empty()) break;
    int64_t least = values.integers[0];
    int64_t greatest = least;
    PacedFor(rows, [&](size_t row) {
      least = std::min(least, values.integers[row]);
      greatest = std::max(greatest, values.integers[row]);
    });
    if ((bits += width({least, greatest})) > 63) break;
    ranges.emplace_back(least, greatest);
  }
  if (ranges.size() < 2) return 0;
  packed.Reset({TypeId::kBigInt}, rows);
  ParallelRuns<int64_t>(rows, [&](size_t begin, size_t end) {
    int64_t* keys = packed.integers.data();
    std::fill(keys + begin, keys + end, 0);
    for (size_t i = 0; i < ranges.size(); ++i) {
      const int64_t* values = columns[i].values->integers.data();
      const auto [least, greatest] = ranges[i];
      const int shift = width(ranges[i]);
      const bool descending = columns[i].descending;
      for (size_t row = begin; row < end; ++row)
        keys[row] =
            keys[row] << shift | (descending ? greatest - values[row] : values[row] - least);
    }
  });
  return ranges.size();
}

}  // namespace

std::vector<uint32_t> SortRows(std::span<const SortColumn> columns, size_t rows, size_t limit) {
  Vector packed;
  std::vector<SortColumn> fewer;
  const bool sorts_many = columns.size() > 1 && rows > kPace && limit > rows / 4;
  if (const size_t joined = sorts_many ? PackLeading(columns, rows, packed) : 0) {
    fewer = {{&packed}};
    fewer.insert(fewer.end(), columns.begin() + static_cast<ptrdiff_t>(joined), columns.end());
    columns = fewer;
  }
  return Sorter(columns, rows, std::min(rows, limit)).Run();
}

}  // namespace circa
