#include "storage/segment_faults.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "base/interrupt.h"
#include "base/types.h"
#include "storage/coarse_columns.h"
#include "storage/text_tiles.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

int WidthOf(UInt128 code) {
  const auto high = static_cast<uint64_t>(code >> 64);
  return high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(code));
}

size_t TilesOf(const Segment& segment) {
  return (segment.blocks() + kTileBlocks - 1) / kTileBlocks;
}

bool SuitsType(Encoding encoding, Type type) {
  if (IsText(type)) return encoding == Encoding::kDictionary || encoding == Encoding::kText;
  if (IsReal(type)) return encoding == Encoding::kShortDecimal || encoding == Encoding::kFloatBits;
  return encoding == Encoding::kInteger;
}

// Whether the first and the last code stand for `min` and `max`, which are not NULL.
bool CodesSpanRange(const ColumnChunk& chunk) {
  const Type type = chunk.min.type();
  if (IsText(type)) {
    return chunk.dictionary.size > 0 && chunk.max_code == chunk.dictionary.size - 1 &&
           chunk.base == 0 && chunk.step == 1;
  }
  if (!IsReal(type)) {
    const UInt128 span = static_cast<UInt128>(chunk.max.integer()) - chunk.min.integer();
    return chunk.base == chunk.min.integer() && chunk.base <= chunk.max.integer() &&
           span % chunk.step == 0 && span / chunk.step == chunk.max_code;
  }
  const bool is_short = chunk.encoding == Encoding::kShortDecimal;
  const Int128 end = Int128{1} << (is_short ? 51 : type.id == TypeId::kFloat ? 32 : 64);
  const auto last = static_cast<uint64_t>(chunk.max_code);
  return chunk.max_code == last && chunk.base > (is_short ? -end : -1) && chunk.base < end &&
         chunk.max_code * chunk.step < static_cast<UInt128>(end - chunk.base) &&
         (is_short || chunk.step == 1) &&
         OrderedBitsOfCode(chunk, type, 0) == OrderedBits(chunk.min.real()) &&
         OrderedBitsOfCode(chunk, type, last) == OrderedBits(chunk.max.real());
}

std::string_view ColumnFault(const Segment& segment, const ColumnChunk& chunk,
                             uint64_t string_bytes) {
  const Type type = chunk.min.type();
  const bool is_text = chunk.encoding == Encoding::kText;
  if (!SuitsType(chunk.encoding, type) || chunk.max.type() != type || chunk.step == 0 ||
      chunk.digits > (chunk.encoding == Encoding::kShortDecimal ? 18 : 0) ||
      chunk.codes.width != WidthOf(chunk.max_code) || (is_text && segment.omitted > 0))
    return "a column has an impossible encoding";
  if (chunk.null_count > segment.rows) return "a column has more NULLs than rows";
  const bool has_range = !is_text && chunk.null_count < segment.rows;
  if (chunk.min.is_null() == has_range || chunk.max.is_null() == has_range ||
      !(has_range ? CodesSpanRange(chunk)
                  : chunk.max_code == 0 && chunk.base == 0 && chunk.dictionary.size == 0))
    return "a column's codes do not span its range";
  if (chunk.code_sum > (chunk.codes.width <= 64 ? chunk.max_code * segment.rows : 0))
    return "a column has an impossible sum";
  const uint64_t listing = is_text ? TilesOf(segment) * sizeof(TextTileEntry)
                                   : (uint64_t{chunk.dictionary.size} + 1) * sizeof(uint32_t);
  if (IsText(type) ? string_bytes < listing : string_bytes > 0)
    return "a column's strings have an impossible size";
  return {};
}

// Of 64 rows.
uint64_t WordOf(const PlaneView& planes, int bit, size_t word) {
  const int band = bit / kBandPlanes;
  const size_t plane = planes.PlanesIn(band) - 1 - bit % kBandPlanes;
  uint64_t bits = 0;
  std::memcpy(&bits,
              planes.data + planes.Offset(band, word / kBlockWords) + plane * kBlockBytes +
                  word % kBlockWords * sizeof(bits),
              sizeof(bits));
  return bits;
}

std::string_view PlanesFault(const Segment& segment, const ColumnChunk& chunk) {
  const size_t rows = segment.rows - segment.omitted;
  size_t values = 0;
  uint64_t at_first = 0;
  uint64_t at_last = 0;
  for (size_t word = 0; word < segment.blocks() * kBlockWords; ++word) {
    const size_t left = rows - std::min(rows, word * 64);
    const uint64_t present = left >= 64 ? UINT64_MAX : (uint64_t{1} << left) - 1;
    const uint64_t valid = chunk.null_count > 0 ? WordOf(chunk.validity, 0, word) : present;
    uint64_t nonzero = 0;
    uint64_t above = 0;
    uint64_t equal = valid;
    for (int bit = chunk.codes.width - 1; bit >= 0; --bit) {
      const uint64_t ones = WordOf(chunk.codes, bit, word);
      const uint64_t limit = -static_cast<uint64_t>(chunk.max_code >> bit & 1);
      nonzero |= ones;
      above |= equal & ones & ~limit;
      equal &= ~(ones ^ limit);
    }
    if (above != 0) return "a value lies outside its column's range";
    if ((valid & ~present) != 0 || (nonzero & ~valid) != 0) return "a missing row has a value";
    values += std::popcount(valid);
    at_first |= valid & ~nonzero;
    at_last |= equal;
  }
  if (values > segment.rows - chunk.null_count || rows - values > chunk.null_count)
    return "a column has another number of NULLs than its metadata gives";
  if (segment.omitted == 0 && values > 0 && (at_first == 0 || at_last == 0))
    return "a column's values do not reach the ends of its range";
  return {};
}

bool IsSoundDictionary(const ColumnChunk& chunk, uint64_t string_bytes) {
  const Dictionary& texts = chunk.dictionary;
  const std::span offsets(texts.offsets, size_t{texts.size} + 1);
  if (offsets.front() != 0 || offsets.size_bytes() + offsets.back() != string_bytes ||
      !std::ranges::is_sorted(offsets))
    return false;
  for (size_t code = 0; code < texts.size; ++code) {
    if (!IsUtf8(texts[code]) || (code > 0 && texts[code - 1] >= texts[code])) return false;
  }
  return texts.size == 0 ||
         (texts[0] == chunk.min.text() && texts[texts.size - 1] == chunk.max.text());
}

bool HasSoundHead(const Segment& segment) {
  const SegmentImage& image = *segment.image;
  const std::span places(reinterpret_cast<const uint32_t*>(image.data + image.head_places),
                         image.head_rows);
  const size_t run_rows = segment.is_head ? kSegmentRows : segment.rows + places.size();
  return std::ranges::adjacent_find(places, std::greater_equal<>()) == places.end() &&
         (places.empty() || places.back() < run_rows);
}

}  // namespace

std::string_view MetadataFault(const Segment& segment, const SegmentImage& image,
                               size_t file_bytes) {
  if (segment.rows == 0 || segment.omitted > segment.rows ||
      (segment.omitted > 0 && (segment.rows - segment.omitted) % kBlockRows != 0) ||
      (segment.is_head && image.head_rows != segment.rows))
    return "it has an impossible number of rows";
  if (image.columns.size() != segment.columns.size()) return "its lists of columns differ";
  for (size_t i = 0; i < image.columns.size(); ++i) {
    const uint64_t string_bytes = image.columns[i].string_bytes;
    if (string_bytes > file_bytes) return "it does not have the size that its metadata gives";
    if (const auto fault = ColumnFault(segment, segment.columns[i], string_bytes); !fault.empty())
      return fault;
  }
  return {};
}

std::string_view ContentFault(const Segment& segment) {
  const SegmentImage& image = *segment.image;
  image.Read(0, image.size);
  for (size_t i = 0; i < segment.columns.size(); ++i) {
    Checkpoint();
    const ColumnChunk& chunk = segment.columns[i];
    const std::span strings(image.data + image.columns[i].strings, image.columns[i].string_bytes);
    if (const auto fault = PlanesFault(segment, chunk); !fault.empty()) return fault;
    if (chunk.encoding == Encoding::kDictionary && !IsSoundDictionary(chunk, strings.size()))
      return "a column's dictionary is malformed";
    if (chunk.encoding == Encoding::kText && !AreSoundTextTiles(strings, segment.rows))
      return "a column's strings are malformed";
  }
  return HasSoundHead(segment) ? "" : "its rare rows have impossible places";
}

}  // namespace circa
