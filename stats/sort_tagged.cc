#include "stats/sort_tagged.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "base/paced.h"

namespace circa {
namespace {

constexpr size_t kFewItems = 16;
constexpr int kMostDigitBits = 11;

// Has the order of the values, of which the two zeros are one.
int64_t KeyOf(const Tagged& item) {
  const auto bits = std::bit_cast<int64_t>(item.value + 0.0);
  return bits ^ (bits >> 63 & INT64_MAX);
}

// Leaves each item fewer than kFewItems places from its own.
void Distribute(std::span<Tagged> items, Tagged* spare) {
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  PacedForEach(items, [&](const Tagged& item) {
    least = std::min(least, KeyOf(item));
    greatest = std::max(greatest, KeyOf(item));
  });
  if (least == greatest) return;
  const uint64_t span = static_cast<uint64_t>(greatest) - least;
  const int bits = std::min(static_cast<int>(std::bit_width(items.size())), kMostDigitBits);
  const int shift = std::max(static_cast<int>(std::bit_width(span)) - bits, 0);
  const auto digit = [&](const Tagged& item) {
    return (static_cast<uint64_t>(KeyOf(item)) - least) >> shift;
  };
  std::vector<size_t> places((span >> shift) + 1);
  PacedFor(items.size(), [&](size_t i) { ++places[digit(spare[i] = items[i])]; });
  size_t begin = 0;
  for (size_t& place : places) begin += std::exchange(place, begin);
  PacedFor(items.size(), [&](size_t i) { items[places[digit(spare[i])]++] = spare[i]; });
  begin = 0;
  for (const size_t end : places) {
    if (end - begin > kFewItems) Distribute(items.subspan(begin, end - begin), spare);
    begin = end;
  }
}

}  // namespace

void SortTagged(std::span<Tagged> items) {
  if (items.size() > kFewItems) Distribute(items, Buffer<Tagged>(items.size()).data());
  PacedFor(items.size(), [&](size_t place) {
    const Tagged item = items[place];
    for (; place > 0 && item.value < items[place - 1].value; --place)
      items[place] = items[place - 1];
    items[place] = item;
  });
}

}  // namespace circa
