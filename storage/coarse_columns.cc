#include "storage/coarse_columns.h"

#include <algorithm>
#include <numeric>

#include "base/types.h"
#include "kernels/reduce.h"

namespace circa {

void CoarseColumns::DropBands(size_t segment, int column, int bands) {
  if (bands == 0) return;
  if (places_[column] < 0) {
    places_[column] = static_cast<int>(entries_.size());
    std::vector<ColumnChunk>& chunks = entries_.emplace_back();
    for (const auto& stored : table_->segments) chunks.push_back(stored->columns[column]);
  }
  ColumnChunk& chunk = entries_[places_[column]][segment];
  const int planes = std::min(bands * kBandPlanes, chunk.codes.width);
  chunk.codes.width -= planes;
  chunk.max_code >>= planes;
  chunk.step = chunk.codes.width == 0 ? 1 : chunk.step << planes;
}

uint64_t OrderedBitsOfCode(const ColumnChunk& chunk, Type type, uint64_t code) {
  const uint64_t number = static_cast<uint64_t>(chunk.base) + code * chunk.step;
  if (chunk.encoding == Encoding::kInteger) return OrderedBits(static_cast<int64_t>(number));
  if (chunk.encoding == Encoding::kShortDecimal) {
    const auto divisor = static_cast<double>(static_cast<int64_t>(PowerOfTen(chunk.digits)));
    return OrderedBits(RoundTo(type, static_cast<double>(static_cast<int64_t>(number)) / divisor));
  }
  if (type.id == TypeId::kDouble) return number;
  return OrderedBits(double{FromOrderedBits(static_cast<uint32_t>(number))});
}

uint64_t CodesBelow(const ColumnChunk& chunk, Type type, uint64_t bits) {
  const auto max_code = static_cast<uint64_t>(chunk.max_code);
  const uint64_t least = OrderedBitsOfCode(chunk, type, 0);
  if (bits <= least) return 0;
  if (bits > OrderedBitsOfCode(chunk, type, max_code)) return max_code + 1;
  const bool is_linear = chunk.encoding == Encoding::kInteger ||
                         (chunk.encoding == Encoding::kFloatBits && type.id == TypeId::kDouble);
  if (is_linear) return (bits - least - 1) / chunk.step + 1;
  uint64_t below = 0;
  uint64_t above = max_code;
  while (above - below > 1) {
    const uint64_t middle = std::midpoint(below, above);
    (OrderedBitsOfCode(chunk, type, middle) < bits ? below : above) = middle;
  }
  return above;
}

}  // namespace circa
