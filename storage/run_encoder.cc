#include "storage/run_encoder.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "kernels/encode.h"
#include "storage/column_encoder.h"
#include "storage/column_error.h"
#include "storage/head.h"
#include "storage/segment_image.h"

namespace circa {
namespace {

// What a body and its head have in common.
struct RunFacts {
  std::vector<uint32_t> head_places;
  uint64_t text_bytes = 0;
  size_t most_distinct = 0;
};

// Copies one part of an image, and clears the rest of its last cache line.
void WritePart(std::span<const std::byte> part, uint8_t* out) {
  std::byte* end = std::ranges::copy(part, reinterpret_cast<std::byte*>(out)).out;
  std::fill_n(end, -part.size() % kCacheLine, std::byte{0});
}

// Returns the sum of the low 64 bits of the codes.
UInt128 WriteCodes(const EncodedColumn& encoded, std::span<const uint32_t> order, uint8_t* out) {
  const int width = encoded.chunk.codes.width;
  if (width == 0) return 0;
  if (width > 64) {
    GatherToPlanes(encoded.high_codes, order, width - 64, out);
    out += BlocksFor(order.size()) * kBlockBytes * (width - 64);
  }
  return GatherToPlanes(encoded.low_codes, order, std::min(width, 64), out);
}

std::shared_ptr<const Segment> EncodeSegment(std::span<StagedColumn> columns, const RunFacts& run,
                                             uint64_t id, bool is_head) {
  const auto rows = static_cast<uint32_t>(columns.front().rows);
  const Buffer<uint32_t> order = ShuffledOrder(id, rows);
  std::vector<EncodedColumn> encoded(columns.size());
  tbb::parallel_for(size_t{0}, columns.size(), [&](size_t i) {
    if (IsText(columns[i].field.type)) {
      encoded[i] = EncodeStrings(columns[i], order, run.most_distinct);
      columns[i].strings = StringPool(0);
    } else {
      encoded[i] = EncodeNumbers(columns[i]);
    }
    encoded[i].valid = columns[i].valid.data();
  });

  return AssembleSegment({id, rows, is_head}, encoded, order, run.head_places, run.text_bytes);
}

}  // namespace

Buffer<uint32_t> ShuffledOrder(uint64_t id, uint32_t rows) {
  Buffer<uint32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  Permute(id, rows, order);
  return order;
}

std::shared_ptr<const Segment> AssembleSegment(Segment blank,
                                               std::span<const EncodedColumn> encoded,
                                               std::span<const uint32_t> order,
                                               std::span<const uint32_t> head_places,
                                               uint64_t run_text_bytes) {
  auto segment = std::make_shared<Segment>(std::move(blank));
  auto image = std::make_shared<SegmentImage>();
  for (const EncodedColumn& column : encoded) {
    segment->columns.push_back(column.chunk);
    image->columns.push_back({.string_bytes = column.strings.size()});
  }
  image->head_rows = static_cast<uint32_t>(head_places.size());
  image->run_text_bytes = run_text_bytes;
  image->Arrange(*segment);
  auto memory = std::make_shared<Buffer<uint8_t>>(image->size);
  uint8_t* bytes = memory->data();
  tbb::parallel_for(size_t{0}, encoded.size(), [&](size_t i) {
    ColumnChunk& chunk = segment->columns[i];
    const SegmentImage::Column& place = image->columns[i];
    const UInt128 sum = WriteCodes(encoded[i], order, bytes + place.codes);
    if (segment->omitted == 0 && chunk.encoding <= Encoding::kShortDecimal &&
        chunk.codes.width <= 64)
      chunk.code_sum = sum;
    if (chunk.null_count > 0) GatherToPlanes(encoded[i].valid, order, 1, bytes + place.validity);
    WritePart(std::as_bytes(std::span(encoded[i].strings)), bytes + place.strings);
  });
  WritePart(std::as_bytes(std::span(head_places)), bytes + image->head_places);
  std::memset(bytes + image->size - kCacheLine, 0, kCacheLine);
  image->owner = std::move(memory);
  image->Attach(bytes, *segment);
  segment->image = std::move(image);
  return segment;
}

Segments EncodeRun(StagedRun& run, uint64_t seed, uint64_t number) {
  std::vector<StagedColumn>& columns = run.columns;
  for (const StagedColumn& column : columns) {
    if (!column.strings.IsValidUtf8()) {
      RefuseColumn(column.field.name, "it holds text that is not valid UTF-8. Convert it to UTF-8");
    }
  }
  const RunFacts facts{ChooseHead(columns), run.text_bytes, MostDictionaryStrings(run.rows())};
  Segments segments(1);
  if (!facts.head_places.empty()) {
    std::vector<StagedColumn> head(columns.size(), StagedColumn({}, 0));
    tbb::parallel_for(size_t{0}, columns.size(),
                      [&](size_t i) { head[i] = columns[i].Extract(facts.head_places); });
    segments.push_back(EncodeSegment(head, facts, RandomAt(seed, 2 * number + 1), true));
  }
  segments.front() = EncodeSegment(columns, facts, RandomAt(seed, 2 * number), false);
  for (StagedColumn& column : columns) column.Clear();
  run.text_bytes = 0;
  return segments;
}

}  // namespace circa
