#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "kernels/encode.h"
#include "storage/column_encoder.h"
#include "storage/text_tiles.h"

namespace circa {
namespace {

struct Entry {
  uint64_t prefix;  // eight bytes as a big-endian number, which settles most comparisons
  uint32_t id;
};

void SortEntries(std::vector<Entry>& entries, const StringPool& strings) {
  if (entries.empty()) return;
  std::string_view shared = strings[entries.front().id];
  for (const Entry& entry : entries) {
    shared = {shared.begin(), std::ranges::mismatch(shared, strings[entry.id]).in1};
  }
  for (Entry& entry : entries) {
    uint64_t word = 0;
    strings[entry.id].copy(reinterpret_cast<char*>(&word), sizeof(word), shared.size());
    entry.prefix = __builtin_bswap64(word);
  }
  std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : strings[a.id] < strings[b.id];
  });
}

// Overwrites the front of `ids` with their ranks.
template <typename Code>
void ToRanks(std::span<uint32_t> ids, const std::vector<uint32_t>& ranks) {
  for (size_t first = 0; first < ids.size(); first += kBlockRows) {
    const size_t rows = std::min(kBlockRows, ids.size() - first);
    std::array<Code, kBlockRows> codes;
#pragma GCC unroll 8
    for (size_t i = 0; i < rows; ++i) codes[i] = static_cast<Code>(ranks[ids[first + i]]);
    std::memcpy(reinterpret_cast<Code*>(ids.data()) + first, codes.data(), rows * sizeof(Code));
  }
}

}  // namespace

Buffer<uint8_t> PackDictionary(std::span<const std::string_view> texts) {
  std::vector<uint32_t> offsets = {0};
  for (const std::string_view text : texts) offsets.push_back(offsets.back() + text.size());
  const auto offset_bytes = static_cast<uint32_t>(offsets.size() * sizeof(uint32_t));
  Buffer<uint8_t> packed(size_t{offset_bytes} + offsets.back());
  std::memcpy(packed.data(), offsets.data(), offset_bytes);
  char* next = reinterpret_cast<char*>(packed.data() + offset_bytes);
  for (const std::string_view text : texts) next = std::ranges::copy(text, next).out;
  return packed;
}

EncodedColumn EncodeStrings(StagedColumn& column, std::span<const uint32_t> order,
                            size_t most_distinct) {
  const StringPool& strings = column.strings;
  EncodedColumn encoded;
  ColumnChunk& chunk = encoded.chunk;
  chunk.null_count = static_cast<uint32_t>(column.CountNulls());
  chunk.min = chunk.max = Value::Null(column.field.type);
  std::vector<Entry> entries;
  for (uint32_t id = 1; id < strings.counts().size(); ++id) {
    if (strings.counts()[id] > 0) entries.push_back({0, id});
  }
  if (!strings.distinct() || entries.size() > most_distinct) {
    chunk.encoding = Encoding::kText;
    encoded.strings = PackTextTiles(strings, column.ids, order);
    return encoded;
  }

  SortEntries(entries, strings);
  chunk.encoding = Encoding::kDictionary;
  chunk.dictionary.size = static_cast<uint32_t>(entries.size());
  std::vector<std::string_view> texts;
  texts.reserve(entries.size());
  for (const Entry& entry : entries) texts.push_back(strings[entry.id]);
  encoded.strings = PackDictionary(texts);
  if (entries.empty()) return encoded;
  chunk.min = Value::Text(std::string(strings[entries.front().id]));
  chunk.max = Value::Text(std::string(strings[entries.back().id]));
  chunk.max_code = entries.size() - 1;
  chunk.codes.width = std::bit_width(entries.size() - 1);
  std::vector<uint32_t> ranks(strings.size());
  for (uint32_t rank = 0; rank < entries.size(); ++rank) ranks[entries[rank].id] = rank;
  switch (CodeBytes(chunk.codes.width)) {
    case 1:
      ToRanks<uint8_t>(column.ids, ranks);
      break;
    case 2:
      ToRanks<uint16_t>(column.ids, ranks);
      break;
    default:
      ToRanks<uint32_t>(column.ids, ranks);
  }
  encoded.low_codes = column.ids.data();
  return encoded;
}

}  // namespace circa
