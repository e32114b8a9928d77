// Sorts by one 64-bit digit of the key at a time, and looks at the next only among rows that tie.
#include "expression/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/paced.h"
#include "base/parallel.h"
#include "expression/calendar.h"

namespace circa {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr size_t kTextDigitBytes = 7;  // the eighth byte tells how many are left
// Texts that still tie after this many digits are compared whole.
constexpr size_t kTextDigits = 8;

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
    PacedFor(rows, [&](size_t row) { entries_[row].row = static_cast<uint32_t>(row); });
  }

  std::vector<uint32_t> Run() {
    Sort(entries_, {});
    auto rows = PacedZeros<uint32_t>(limit_);
    PacedFor(limit_, [&](size_t i) { rows[i] = entries_[i].row; });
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
      PacedForEach(entries, [&](Entry& entry) { entry.key = key_of(entry.row) ^ flip; });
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
        if (entries.size() < kPace) {
          for (const Entry& entry : entries) __builtin_prefetch(values.texts[entry.row].data());
        }
        return fill([&](uint32_t row) {
          return TextKey(values.texts[row], (digit.place - 1) * kTextDigitBytes);
        });
    }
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

  // The digit that comes next for the rows that tie with `row`.
  Digit After(Digit digit, uint32_t row) const {
    const Vector& values = *columns_[digit.column].values;
    bool has_more = digit.place == 1 && PhysicalOf(values.type) == Physical::kInt128;
    if (digit.place == 0) {
      has_more = !values.IsNull(row);
    } else if (IsText(values.type)) {
      has_more =
          digit.place <= kTextDigits && values.texts[row].size() > digit.place * kTextDigitBytes;
    }
    return has_more ? Digit{digit.column, digit.place + 1} : Digit{digit.column + 1, 0};
  }

  // A stable radix sort on the keys, from the highest bits that differ.
  void Order(Entries entries, Digit digit) {
    constexpr size_t kFewEntries = 24;
    constexpr size_t kParallelEntries = size_t{1} << 15;
    constexpr int kMostBits = 11;
    if (entries.size() < 2 || PositionOf(entries) >= limit_) return;
    if (entries.size() <= kFewEntries) return OrderFew(entries, digit);
    uint64_t least = ~uint64_t{0};
    uint64_t greatest = 0;
    PacedForEach(entries, [&](const Entry& entry) {
      least = std::min(least, entry.key);
      greatest = std::max(greatest, entry.key);
    });
    if (least == greatest) return Sort(entries, After(digit, entries[0].row));

    const int bits = std::min(kMostBits, static_cast<int>(std::bit_width(entries.size())) - 1);
    const int shift = std::max(0, static_cast<int>(std::bit_width(greatest - least)) - bits);
    const size_t buckets = ((greatest - least) >> shift) + 1;
    std::vector<uint32_t> ends(buckets);
    PacedForEach(entries, [&](const Entry& entry) { ++ends[(entry.key - least) >> shift]; });
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
    Entry* spare = spare_.data() + PositionOf(entries);
    PacedTouch(Entries(spare, entries.size()));
    PacedForEach(entries,
                 [&](const Entry& entry) { spare[ends[(entry.key - least) >> shift]++] = entry; });

    const auto order_bucket = [&](size_t bucket) {
      const size_t start = bucket == 0 ? 0 : ends[bucket - 1];
      PacedRuns(ends[bucket] - start, [&](size_t begin, size_t end) {
        std::copy(spare + start + begin, spare + start + end, &entries[start + begin]);
      });
      Order(entries.subspan(start, ends[bucket] - start), digit);
    };
    if (entries.size() >= kParallelEntries) return ParallelFor(buckets, order_bucket);
    for (size_t bucket = 0; bucket < buckets; ++bucket) order_bucket(bucket);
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
        Sort(entries.subspan(start, end - start), After(digit, entries[start].row));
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
  PacedRuns(rows, [&](size_t begin, size_t end) {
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
